"""The work of each `mgc` command, without its argument parsing and printing."""
