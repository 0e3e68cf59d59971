"""The command line: a module for each subcommand, and the options and output that they share."""
