"""How kernels are compiled, and what they all build on. The kernels themselves sit beside what they serve."""
