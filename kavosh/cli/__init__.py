"""The command line. It imports numba and pyarrow only once there is work for them."""

from kavosh.cli.process import main

__all__ = ["main"]
