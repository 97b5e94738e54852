"""Deal the masks out to rule nodes, and a node's masks to its threads."""

import heapq

import numpy as np

from kavosh.engine.state import TASK
from kavosh.engine.types import Floats, Ints, Records

# An item is split when its branch is estimated at more than this part of one worker's share.
HEAVY = 1 / 16


def estimate(counts: Ints, baskets: int, min_count: int, whole_rows: bool) -> tuple[Floats, Floats]:
    """For each item, the work of reading its rows, and of searching below it were the items independent."""
    shares = counts / baskets
    items_before = np.cumsum(shares) - shares
    reading = counts * (1 + (shares.sum() if whole_rows else items_before))
    partners = np.searchsorted(-shares, -min_count / np.maximum(counts, 1), side="right")
    log_subsets = np.concatenate([[0], np.cumsum(np.log1p(shares))])
    subsets = np.expm1(np.minimum(log_subsets[np.minimum(partners, np.arange(len(counts)))], 200))
    return reading, counts * subsets


def split(items: Ints, parts: Ints) -> Records:
    tasks = np.empty(parts.sum(), TASK)
    tasks["item"], tasks["parts"] = np.repeat(items, parts), np.repeat(parts, parts)
    tasks["part"] = np.arange(len(tasks)) - np.repeat(np.cumsum(parts) - parts, parts)
    return tasks


def is_heavy(reading: Floats, searching: Floats, workers: int) -> np.ndarray:
    """Each part of an item reads all its rows again, so only a costly search is worth splitting."""
    share = (reading.sum() + searching.sum()) / workers
    return (searching > HEAVY * share) & (searching > 4 * reading) & (workers > 1)


def deal(reading: Floats, searching: Floats, nodes: int) -> list[Records]:
    """The tasks of each node: the costliest task always goes to the node that has least so far.

    An item with nothing to read begins no mask.
    """
    parts = np.where(is_heavy(reading, searching, nodes), nodes, 1) * (reading > 0)
    tasks = split(np.arange(len(reading)), parts)
    if nodes == 1:
        return [tasks]
    costs = cost_of(tasks, reading, searching)
    owners = np.empty(len(tasks), np.int64)
    loads = [(0.0, node) for node in range(nodes)]
    for task in np.argsort(-costs, kind="stable").tolist():
        load, node = loads[0]
        owners[task] = node
        heapq.heapreplace(loads, (load + costs[task], node))
    return [tasks[owners == node] for node in range(nodes)]


def portions(tasks: Records, reading: Floats, searching: Floats, threads: int) -> list[Records]:
    """Cut a node's tasks into runs, in order, for its threads to take one after another."""
    if len(tasks) == 0:
        return []
    pieces = np.where(is_heavy(reading[tasks["item"]], searching[tasks["item"]], threads), threads, 1)
    finer = split(np.arange(len(tasks)), pieces)
    whole = tasks[finer["item"]]
    finer["item"] = whole["item"]
    finer["part"] = whole["part"] + whole["parts"] * finer["part"]
    finer["parts"] *= whole["parts"]
    # Estimates go wrong on correlated items, so a run is limited in length as well as in cost.
    costs = cost_of(finer, reading, searching)
    progress = np.cumsum(costs / costs.sum() + 1 / len(finer)) * 16 * threads
    return np.split(finer, np.flatnonzero(np.diff(np.ceil(progress))) + 1)


def cost_of(tasks: Records, reading: Floats, searching: Floats) -> Floats:
    return reading[tasks["item"]] + searching[tasks["item"]] / tasks["parts"]
