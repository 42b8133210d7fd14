"""The logic of the launch files."""
