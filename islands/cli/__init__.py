"""The `islands` command. A command imports the library only once it runs, so that `--help` answers at once."""
