"""Bags, videos and image folders as sequences of frames."""
