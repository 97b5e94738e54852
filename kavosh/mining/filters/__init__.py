"""The tests that the search cannot make alone. Rule nodes and the finishing steps share them."""
