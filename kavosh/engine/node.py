"""A rule node: search its tasks on threads, and hand the results over in batches."""

import threading
from collections import deque
from itertools import pairwise
from typing import Protocol

import numpy as np

from kavosh import progress
from kavosh.engine.goal import Goal
from kavosh.engine.rows import Rows, deliver, holder_counts
from kavosh.engine.search import Outcome, advance
from kavosh.engine.state import Found, Projection, Start, Workspace, enlarged, new_workspace
from kavosh.engine.types import Ints, Records, plain_copy
from kavosh.parallel import in_threads

SMALLEST_BATCH, LARGEST_BATCH = 2**9, 2**16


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


class Receiver(Protocol):
    """Takes results on the searching threads, and may narrow its goal as it learns from them."""

    @property
    def goal(self) -> Goal: ...

    def receive(self, found: Found, stopped: threading.Event) -> None: ...


def search(
    root: Projection,
    start: Start,
    portions: list[Records],
    receiver: Receiver,
    threads: int,
    stage: progress.Stage,
) -> int:
    """Search the portions, and return the steps taken."""
    waiting = deque(portions)
    stopped = threading.Event()
    longest_row = int(root.rows.lengths.max(initial=0))
    stage.done, stage.total = 0, len(portions)

    def hand_over(work: Workspace) -> None:
        (registers,), (families, items) = work.stack.registers, work.found
        if registers["families"]:
            found = Found(plain_copy(families[: registers["families"]]), items[: registers["family_items"]].copy())
            registers["families"] = registers["family_items"] = 0
            receiver.receive(found, stopped)

    def take_portions(_thread: int) -> int:
        # Batches start small, so that a top-k floor rises early.
        work, batch = new_workspace(start, longest_row, LARGEST_BATCH), SMALLEST_BATCH
        try:
            while (tasks := take(waiting)) is not None:
                work.stack.registers["task"], outcome = 0, Outcome.PAUSED.value
                while outcome != Outcome.FINISHED and not stopped.is_set():
                    outcome = advance(receiver.goal, root, tasks, work, batch)
                    if outcome == Outcome.NEEDS_ROOM:
                        work = enlarged(work)
                    elif outcome == Outcome.PAUSED:
                        hand_over(work)
                        batch = min(batch * 3 // 2, LARGEST_BATCH)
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
