"""What rows mean: choose the recipe, and read rows into baskets by one of the four layouts."""
