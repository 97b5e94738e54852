"""What a whole run amounts to, for people and for schedulers."""

from collections.abc import Sequence
from typing import Any

from kavosh.common.phrases import counted

TOTALS = ("rows", "baskets", "served")


def describe_totals(format: str, rows: int, baskets: int, served: int) -> str:
    if format == "scores":
        return f"{counted(rows, 'score')}, of {counted(baskets, 'basket')}."
    hint = "" if rows else " No rule applies: check that the input names its items as the rules do."
    return f"{counted(rows, 'offer')}, for {served:,} of {counted(baskets, 'basket')}.{hint}"


def of_all_writers(parameters: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Offers that tasks wrote: each knows its own totals, and says them in the last line of its summary."""
    first = {name: value for name, value in parameters[0].items() if name != "writer"}
    if len(parameters) == 1:
        return first
    totals = {name: sum(each[name] for each in parameters) for name in TOTALS}
    return first | totals | {"summary": [*first["summary"][:-1], describe_totals(first["format"], **totals)]}


def for_schedulers(parameters: dict[str, Any]) -> dict[str, Any]:
    """What `--summary` holds."""
    jobs = [
        {"title": each["pass"], "id": each.get("id"), "url": each.get("url"), "seconds": round(each["seconds"], 2)}
        for each in parameters.get("passes", [])
    ]
    told = ("format", "input", "skipped", "baskets", "rows", "summary")
    return {name: parameters[name] for name in told} | {"jobs": jobs}
