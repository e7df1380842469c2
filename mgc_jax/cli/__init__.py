"""The `mgc` command. Heavy imports happen inside each command."""
