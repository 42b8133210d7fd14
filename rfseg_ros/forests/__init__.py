"""Models, their file, and the two engines that run them."""
