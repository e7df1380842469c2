"""Commands that run many experiments."""
