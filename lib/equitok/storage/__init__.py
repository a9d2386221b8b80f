"""Paths and URIs behind one interface, files that appear whole, and output folders that have one writer at a time."""
