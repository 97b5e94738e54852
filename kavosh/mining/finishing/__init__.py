"""The finishing steps: whatever needs the findings of every node. They never read the input."""
