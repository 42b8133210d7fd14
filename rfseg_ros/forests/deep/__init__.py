"""The engine of both papers: deep trees over box features."""
