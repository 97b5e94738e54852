"""The Kavosh method, for every runner: plan, convert, mine on rule nodes, finish."""
