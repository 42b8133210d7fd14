"""Labelled images, as the labelling tools export them."""
