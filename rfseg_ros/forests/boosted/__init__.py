"""The default engine: a cascade of boosted oblivious trees over feature maps."""
