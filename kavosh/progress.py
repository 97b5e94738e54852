"""How long work reports its progress, without knowing who is watching."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Stage:
    """Workers update the fields; a watcher reads them whenever it likes."""

    title: str
    total: float | None = None
    done: float = 0
    detail: str = ""


_watcher: ContextVar[Callable[[Stage], None] | None] = ContextVar("watcher", default=None)


def begin(title: str, total: float | None = None) -> Stage:
    stage = Stage(title, total)
    if watcher := _watcher.get():
        watcher(stage)
    return stage


@contextmanager
def watched_by(watcher: Callable[[Stage], None]) -> Iterator[None]:
    """Tell `watcher` of each stage that begins inside the block."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def reported_by(report: Callable[[list[Stage], threading.Event], None], first_title: str) -> Iterator[None]:
    """Run `report` in a thread beside the block. It gets the stages so far, and an event that marks the end."""
    stages, finished = [Stage(first_title)], threading.Event()
    thread = threading.Thread(target=report, args=(stages, finished), daemon=True)
    thread.start()
    try:
        with watched_by(stages.append):
            yield
    finally:
        finished.set()
        thread.join()
