"""The `opinionstream` command: one module for each subcommand."""
