"""Datasets, recordings, camera encodings and pictures for people. Needs OpenCV, but not ROS."""
