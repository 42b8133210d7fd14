"""A pretrained network that labels frames for the forest to learn from."""
