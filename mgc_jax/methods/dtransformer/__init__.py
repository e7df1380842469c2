"""DTransformer: sentence embeddings that attend to discourse codes (section 5 of the paper)."""
