"""Exports a detector to ONNX, by converting the jaxpr of its Flax model."""
