"""Benchmarks. Run `python -m scripts.benchmarks --help` from the repository root."""
