"""Fit a model: rules with weights, which add up over the rules that a basket meets.

Every runner draws the same `sample`, and one process fits it. `offer_model` weighs rules for all items at once, by
ridge regression. `target_model` weighs those for one item by logistic regression, so that their sum gives a
probability.
"""
