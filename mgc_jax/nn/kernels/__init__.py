"""Operations with custom gradients, arranged so that XLA picks its fast kernels on each device."""
