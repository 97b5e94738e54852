"""Every algorithm on the papers' data sets, and the cost of many jobs. `on_hadoop` runs inside a private cluster."""

import json
import sys
import time
from typing import Any, NamedTuple

import kavosh
from benchmarks import report
from benchmarks.inputs import public
from benchmarks.measuring import with_services

VARIANTS: dict[str, dict[str, str]] = {"Kavosh": {}}
VARIANTS |= {name.upper(): {"algorithm": name} for name in ("spc", "fpc", "dpc", "shfim", "ascf", "bira", "tkfim")}
VARIANTS |= {name: {"algorithm": "shfim", "vertical": name.lower()} for name in ("Eclat", "dEclat")}
# ASCF's three, the lowest of SHFIM's on two more, and BIRA's data set, for which its text gives no support.
SETTINGS = [("T10I4D100K", "0.25%"), ("retail", "0.75%"), ("chess", "85%")]
SETTINGS += [("T10I4D100K", "0.6%"), ("mushroom", "30%"), ("connect", "97%")]
LONG_PATTERNS = ("chess", "70%")


class Cost(NamedTuple):
    seconds: float
    jobs: int
    shuffled: int
    itemsets: int

    def __str__(self) -> str:
        return f"{report.seconds(self.seconds)} / {self.jobs} / {self.shuffled / 2**20:,.2f}"


def cost(name: str, support: str, **options: Any) -> Cost | None:
    """None if the algorithm refuses the work. All begin with the same job, which counts the items."""
    began = time.perf_counter()
    try:
        found = kavosh.mine_itemsets(public(f"fimi/{name}.dat"), min_support=support, nodes=2, **options)
    except kavosh.TooLargeError:
        return None
    later = found.parameters["passes"][1:]
    shuffled = sum(job["shuffle bytes"] for job in later)
    return Cost(time.perf_counter() - began, 1 + len(later), shuffled, len(found))


def on_papers_settings() -> None:
    costs = {}
    for variant, options in VARIANTS.items():
        cost("chess", "97%", runner="inline", **options)  # Loads the kernels.
        costs[variant] = [cost(*setting, runner="inline", **options) for setting in SETTINGS]
    counts = [{each.itemsets for each in column if each} for column in zip(*costs.values(), strict=True)]
    assert all(len(agreed) == 1 for agreed in counts), counts
    titles = [" ".join(setting) for setting in SETTINGS]
    rows = [["*Itemsets*", *(f"{min(agreed):,}" for agreed in counts)]]
    rows += [[variant, *(str(each or "refused") for each in row)] for variant, row in costs.items()]
    report.publish("algorithms.md", "papers", report.table(["", *titles], rows), report.hardware())
    seconds = {variant: [each.seconds if each else None for each in row] for variant, row in costs.items()}
    report.bar_chart("algorithms.svg", "seconds", titles, seconds)


def on_hadoop() -> dict[str, Cost | None]:
    cost("chess", "97%", runner="hadoop")  # Ships the environment.
    return {variant: cost(*LONG_PATTERNS, runner="hadoop", **VARIANTS[variant]) for variant in ("Kavosh", "SPC")}


def run() -> None:
    on_papers_settings()
    ours, spc = (Cost(*each) for each in with_services(__name__, "hadoop").values())
    assert ours.itemsets == spc.itemsets
    lead = spc.seconds / ours.seconds
    report.publish(
        "algorithms.md",
        "hadoop",
        f"Kavosh takes {ours.seconds:.0f} s in {ours.jobs} jobs, and SPC {spc.seconds:.0f} s in {spc.jobs}. "
        f"That is {lead:.1f}x, against a target of 4x: {report.verdict(lead >= 4)}.",
    )


if __name__ == "__main__":
    json.dump(on_hadoop(), sys.stdout)
