"""PDTB senses, the .rels reader, the tagger and its cached preprocessing pass."""
