"""numba kernels over plain arrays. Nothing here knows of files, Arrow or Hadoop."""
