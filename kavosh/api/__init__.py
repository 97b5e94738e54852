"""The Python API: options in, results out. `kavosh` itself hands these names out."""
