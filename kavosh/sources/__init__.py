"""Where rows come from: files, frames and lists in, pieces of rows out. `formats.py` lists the file formats."""
