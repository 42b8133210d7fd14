"""How accurate and how fast a segmenter is."""
