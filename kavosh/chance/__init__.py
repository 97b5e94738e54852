"""What chance would give, for `compare` and `substitutes`: expected counts, and exact tests of those that were seen."""
