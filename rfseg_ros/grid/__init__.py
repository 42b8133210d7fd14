"""The steps that both engines use, on the grid of cells that a frame is reduced to."""
