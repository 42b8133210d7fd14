"""A node's health, and how it is reported."""
