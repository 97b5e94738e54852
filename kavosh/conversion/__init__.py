"""The binominal conversion: every item gets a number, and baskets become collapsed, weighted rows."""
