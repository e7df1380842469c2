"""MhBART: text that a human-style rewriter would change is machine text (section 4)."""
