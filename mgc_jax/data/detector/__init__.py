"""The corpus of the shipped detector, and its rebuild from upstream repositories."""
