"""Every option, declared once in `groups.py` for the command line, the Python API and the jobs."""
