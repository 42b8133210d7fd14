"""The two pipelines from a frame to a mask."""
