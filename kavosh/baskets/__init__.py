"""The binominal conversion: every item gets a code, and baskets become collapsed, weighted rows."""
