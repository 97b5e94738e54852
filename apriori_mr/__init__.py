"""The multipass algorithms, as MapReduce jobs: SPC, FPC, DPC, SHFIM, ASCF, BIRA and TKFIM.

Each has a module that reads like its paper. They find frequent itemsets and counts. Kavosh reads their input
and finishes their results, and finds them through entry points.
"""
