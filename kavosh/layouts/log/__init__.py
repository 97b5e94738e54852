"""The log layout: a row for each item of each basket, in any order."""
