"""Inputs in files: which files an input stands for, their bytes, and how many of them read as one table."""
