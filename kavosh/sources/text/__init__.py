"""Delimited text: telling its dialect, and reading it in blocks."""
