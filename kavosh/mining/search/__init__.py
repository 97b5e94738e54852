"""The kernels of the pruned Map-Key search. They know nothing of options, Arrow or Hadoop."""
