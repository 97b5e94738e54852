"""A rule node: search its tasks on threads, and hand the results over in batches."""

import threading
from collections import deque
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from kavosh import progress
from kavosh.engine.rows import Rows, deliver, holder_counts
from kavosh.engine.search import Outcome, advance
from kavosh.engine.state import Found, Goal, Projection, Workspace, enlarged, new_workspace
from kavosh.engine.types import Ints, Records
from kavosh.parallel import in_threads

FAMILIES_PER_BATCH = 2**16


def index(rows: Rows, items: int, threads: int) -> Projection:
    """List the holders of each item. Each thread takes a run of the rows."""
    runs = list(pairwise(np.linspace(0, rows.size, min(threads, 1 + rows.size // 2**14) + 1).astype(int)))

    def count(run: tuple[int, int]) -> Ints:
        first, last = run
        return holder_counts(Rows(rows.offsets[first : last + 1], rows.items, rows.weights[first:last]), items)

    counts = np.array(list(in_threads(count, runs, threads)))
    starts = np.concatenate([[0], np.cumsum(counts.sum(axis=0))])
    next_slots = starts[:-1] + np.cumsum(counts, axis=0) - counts
    holders = np.empty(len(rows.items), np.uint32)

    def fill(number: int) -> None:
        deliver(rows.offsets, rows.items, *runs[number], next_slots[number], holders)

    deque(in_threads(fill, range(len(runs)), threads), maxlen=0)
    return Projection(rows, starts, holders)


def search(
    root: Projection,
    counts: Ints,
    portions: list[Records],
    goal: Goal,
    receive: Callable[[Found], None],
    threads: int,
    stage: progress.Stage,
) -> int:
    """Search the portions, and return the steps taken. `receive` is called on the searching threads."""
    waiting = deque(portions)
    stopped = threading.Event()
    deepest = int(root.rows.lengths.max(initial=0))
    stage.total = len(portions)

    def hand_over(work: Workspace) -> None:
        (registers,) = work.stack.registers
        if registers["families"]:
            families, items = work.found
            receive(Found(families[: registers["families"]].copy(), items[: registers["family_items"]].copy()))
            registers["families"] = registers["family_items"] = 0

    def take_portions(_thread: int) -> int:
        work = new_workspace(counts, deepest, FAMILIES_PER_BATCH)
        try:
            while not stopped.is_set() and (tasks := take(waiting)) is not None:
                work.stack.registers["task"] = 0
                while not stopped.is_set() and (outcome := advance(goal, root, tasks, work)) != Outcome.FINISHED:
                    if outcome == Outcome.NEEDS_ROOM:
                        work = enlarged(work)
                    else:
                        hand_over(work)
                stage.done += 1
            hand_over(work)
        except BaseException:
            stopped.set()
            raise
        return int(work.stack.registers["steps"][0])

    try:
        return sum(in_threads(take_portions, range(min(threads, len(portions))), threads))
    finally:
        stopped.set()


def take(waiting: deque[Records]) -> Records | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
