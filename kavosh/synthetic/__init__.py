"""Seeded synthetic data, for demonstrations, tests and benchmarks."""
