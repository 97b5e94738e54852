"""Write measured tables into the docs, each between its own pair of markers."""

import importlib.metadata
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import psutil

from benchmarks.measuring import Run
from kavosh.common import machine

DOCS = Path(__file__).parents[1] / "docs"
# What was measured, its target, the figure, and the verdict.
Row = tuple[str, str, str, str]


def table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> str:
    rule = ["---"] * text_columns + ["---:"] * (len(header) - text_columns)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))


def seconds(value: float) -> str:
    return f"{value:.2f}" if value < 10 else f"{value:.0f}"


def seconds_of(run: Run | None) -> str:
    return "" if run is None else f"over {run.seconds:.0f}" if run.rows is None else seconds(run.seconds)


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def at_most(what: str, value: float, limit: float, unit: str = "x") -> Row:
    return what, f"at most {limit:g}{unit}", f"{value:.2f}{unit}", verdict(value <= limit)


def at_least(what: str, value: float, limit: float) -> Row:
    return what, f"at least {limit:g}x", f"{value:.2f}x", verdict(value >= limit)


def targets(rows: Iterable[Row]) -> str:
    return table(["What", "Target", "Measured", ""], rows)


def hardware(*packages: str) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("numba", "pyarrow", *packages))
    return (
        f"Measured on {machine.cores()} cores of {model[1] if model else platform.machine()} with "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, under Python {platform.python_version()}, {versions}."
    )


def publish(page: str, marker: str, *paragraphs: str) -> None:
    path, text = DOCS / page, "\n\n".join(paragraphs)
    before, rest = path.read_text().split(f"<!-- {marker} -->\n")
    after = rest.split(f"<!-- /{marker} -->")[1]
    path.write_text(f"{before}<!-- {marker} -->\n{text}\n<!-- /{marker} -->{after}")
    print(text, flush=True)


def bar_chart(name: str, label: str, groups: Sequence[str], series: Mapping[str, Sequence[float | None]]) -> None:
    """Horizontal bars on a log scale. None leaves a gap."""
    import matplotlib

    matplotlib.use("svg")
    matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "kavosh"}
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(8, 1 + 0.13 * len(groups) * (len(series) + 1)), layout="constrained")
    height = 1 / (len(series) + 1)
    for number, (title, values) in enumerate(series.items()):
        places = [group + (number - (len(series) - 1) / 2) * height for group in range(len(groups))]
        axes.barh(places, [value or 0 for value in values], height, label=title)
    axes.set(xscale="log", xlabel=label, yticks=range(len(groups)), yticklabels=groups, ylim=(len(groups) - 0.5, -0.5))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=min(len(series), 6), frameon=False)
    figure.savefig(DOCS / name, metadata={"Date": None})
