"""One training loop that knows no model."""
