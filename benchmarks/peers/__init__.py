"""The baselines: the networks of this project in stock PyTorch, with the same parameters."""
