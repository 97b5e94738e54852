"""What a person at a terminal sees while they wait."""

import sys
import threading
from contextlib import AbstractContextManager
from functools import partial
from typing import IO

from kavosh import progress

PATIENCE, REFRESH, SECONDS_BETWEEN_LOG_LINES = 0.7, 0.1, 10.0


def say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr, flush=True)


def showing_progress() -> AbstractContextManager[None]:
    """A bar on a terminal, or a line now and then in a log. Short work shows nothing."""
    show = draw_bar if sys.stderr.isatty() else write_lines
    return progress.reported_by(partial(show, stream=sys.stderr), "Starting")


def draw_bar(stages: list[progress.Stage], finished: threading.Event, stream: IO[str]) -> None:
    if finished.wait(PATIENCE):
        return
    from rich import progress as bars
    from rich.console import Console

    columns = bars.TextColumn("{task.description}"), bars.BarColumn(), bars.TaskProgressColumn()
    last_columns = bars.TimeElapsedColumn(), bars.TextColumn("{task.fields[detail]}")
    with bars.Progress(
        *columns, *last_columns, console=Console(file=stream), transient=True, redirect_stdout=False
    ) as bar:
        shown, task = None, None
        while not finished.wait(REFRESH):
            if (stage := stages[-1]) is not shown:
                if task is not None:
                    bar.remove_task(task)
                shown, task = stage, bar.add_task(stage.title, total=None, detail="")
            assert task is not None
            bar.update(task, total=stage.total, completed=stage.done, detail=stage.detail)


def write_lines(stages: list[progress.Stage], finished: threading.Event, stream: IO[str]) -> None:
    while not finished.wait(SECONDS_BETWEEN_LOG_LINES):
        stage = stages[-1]
        share = f" {min(stage.done / stage.total, 1):.0%}" if stage.total else ""
        print(f"{stage.title}{share} {stage.detail}".strip(), file=stream, flush=True)
