"""The workloads that the suite times, each in JAX and in PyTorch."""
