"""PostgreSQL and Redis: as inputs, behind the paper's layers, and as a home for rules."""
