"""Training the papers' deep forests."""
