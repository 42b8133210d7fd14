"""The nodes, and trials of them. Nothing outside this package imports ROS."""
