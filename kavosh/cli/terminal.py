"""What a person at a terminal sees while they wait."""

import sys
import threading
from contextlib import AbstractContextManager
from functools import partial
from typing import IO

lazy from rich import progress as bars
lazy from rich.console import Console

from kavosh.common import progress

PATIENCE, REFRESH, SECONDS_BETWEEN_LOG_LINES = 0.7, 0.1, 10.0


def say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr, flush=True)


def showing_progress() -> AbstractContextManager[None]:
    """A bar on a terminal, or a line now and then in a log. Short work shows nothing."""
    show = draw_bar if sys.stderr.isatty() else write_lines
    return progress.reported_by(partial(show, stream=sys.stderr), "Starting")


def draw_bar(activities: list[progress.Activity], finished: threading.Event, stream: IO[str]) -> None:
    if finished.wait(PATIENCE):
        return
    columns = bars.TextColumn("{task.description}"), bars.BarColumn(), bars.TaskProgressColumn()
    last_columns = bars.TimeElapsedColumn(), bars.TextColumn("{task.fields[detail]}")
    with bars.Progress(
        *columns, *last_columns, console=Console(file=stream), transient=True, redirect_stdout=False
    ) as bar:
        shown, task = None, None
        while not finished.wait(REFRESH):
            if (activity := activities[-1]) is not shown:
                if task is not None:
                    bar.remove_task(task)
                shown, task = activity, bar.add_task(activity.title, total=None, detail="")
            assert task is not None
            bar.update(task, total=activity.total, completed=activity.done, detail=activity.detail)


def write_lines(activities: list[progress.Activity], finished: threading.Event, stream: IO[str]) -> None:
    while not finished.wait(SECONDS_BETWEEN_LOG_LINES):
        activity = activities[-1]
        share = f" {min(activity.done / activity.total, 1):.0%}" if activity.total else ""
        print(f"{activity.title}{share} {activity.detail}".strip(), file=stream, flush=True)
