"""How results leave a node."""
