"""Code that every benchmark shares: definitions, the runner, the result store, tables and plots."""
