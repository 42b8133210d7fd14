"""The nodes, and a harness to run them in. Nothing outside this package imports ROS."""
