"""A frame in, a mask out."""
