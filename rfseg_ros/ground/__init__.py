"""From a mask and a pose to a cost grid. Imports no ROS."""
