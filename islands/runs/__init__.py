"""The run directory, its journals and the identity of its problem. docs/run-folders.md describes the format."""
