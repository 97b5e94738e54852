#!/usr/bin/env python3
"""Launch the job of SHFIM's passes, VerticalPass. docs/algorithms.md has its arguments."""

from apriori_mr.vertical_job import VerticalPass

if __name__ == "__main__":
    VerticalPass.run()
