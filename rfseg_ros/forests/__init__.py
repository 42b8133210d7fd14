"""What a forest sees, how it scores cells, and the model that holds it."""
