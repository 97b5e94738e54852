"""Itemsets and rules as Arrow tables: their columns, their order, and how they are shown and stored."""
