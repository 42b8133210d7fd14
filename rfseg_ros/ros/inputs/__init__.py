"""How frames reach a node."""
