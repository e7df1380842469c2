"""A fine-tuned encoder that classifies windows of running text, and their tokens."""
