"""Plumbing that knows nothing of baskets: locations, files, threads, progress and phrases."""
