"""Training the boosted cascade."""
