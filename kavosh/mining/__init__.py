"""The Kavosh method: a question, its search space and partitioning, the rule nodes, and the finishing steps."""
