"""Typed configuration: the schema, validation and config files."""
