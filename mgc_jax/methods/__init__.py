"""Detection methods: the protocol, the registry, and one package or module per method."""
