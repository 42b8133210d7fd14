"""Nodes between a player and a subscriber, each in its own process, for the demo and benchmark."""
