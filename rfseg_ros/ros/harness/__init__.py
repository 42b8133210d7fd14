"""Nodes between a camera and a subscriber, each in a process, for the demo and benchmarks."""
