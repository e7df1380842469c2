"""Reads users' files as documents. An unreadable file or row becomes a document's `error`."""
