"""The workloads, and the generated inputs that some of them need."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

CACHE = Path(__file__).parents[1] / "build" / "benchmarks"


@dataclass(frozen=True)
class Workload:
    """`job` is all, closed, maximal, rules or target. A file that is not generated is one of the FIMI set."""

    name: str
    job: str
    file: str
    min_count: int
    confidence: float = 0
    layout: str = "baskets"
    target: str = ""

    @property
    def is_generated(self) -> bool:
        return self.file in GENERATORS

    @property
    def path(self) -> Path:
        return CACHE / self.file if self.is_generated else Path(os.environ["KAVOSH_DATA"], "fimi", self.file)

    def in_miniature(self) -> "Workload":
        """The same job on the first lines of the file."""
        CACHE.mkdir(parents=True, exist_ok=True)
        head = CACHE / f"head-{self.file}"
        with self.path.open("rb") as lines:
            head.write_bytes(b"".join(islice(lines, 300)))
        is_dense = self.file in ("chess.dat", "connect.dat")
        return replace(self, file=str(head), min_count=299 if is_dense else 30 if self.target else 2)

    def prepare(self) -> None:
        if self.is_generated:
            generated(self.file)


def generated(name: str) -> Path:
    if not (CACHE / name).exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        GENERATORS[name](CACHE / name)
    return CACHE / name


def quest(**shape: float) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        from kavosh.synthetic.quest import Quest, write_baskets

        write_baskets(Quest(**shape), path)  # type: ignore[arg-type]

    return write


def service_log(subscribers: int) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        from kavosh.synthetic.vas import Vas, write_log

        write_log(Vas(subscribers), path)

    return write


def categorical_table(path: Path) -> None:
    """500,000 records of 20 columns, each of 2 to 8 skewed values, that lean on a hidden segment."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv

    generator = np.random.default_rng(0)
    segments = generator.integers(6, size=500_000)
    columns = {}
    for column in range(19):
        chances = generator.dirichlet(np.ones(2 + column % 7), size=6).cumsum(axis=1)
        values = (generator.random((len(segments), 1)) > chances[segments, :-1]).sum(axis=1)
        columns[f"field_{chr(97 + column)}"] = np.char.add("v", values.astype(str))
    columns["churn"] = np.where(generator.random(len(segments)) < 0.05 + 0.05 * segments, "yes", "no")
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))


GENERATORS = {
    "baskets-2m.dat": quest(baskets=2_000_000, items=5000, size=11, patterns=2000, pattern_size=7, skew=0.6),
    "baskets-20m.dat": quest(baskets=20_000_000, items=5000, size=11, patterns=2000, pattern_size=7, skew=0.6),
    "clicks-1m.dat": quest(baskets=1_000_000, items=40_000, size=12, patterns=1000, skew=1.1, seed=1),
    "services-3m.csv": service_log(3_000_000),
    "services-4m.csv": service_log(4_000_000),
    "services-40m.csv": service_log(40_000_000),
    "table-500k.csv": categorical_table,
}

WORKLOADS = (
    Workload("all: chess", "all", "chess.dat", 1279),
    Workload("all: connect", "all", "connect.dat", 47_290),
    Workload("all: retail", "all", "retail.dat", 5),
    Workload("all: T10I4D100K", "all", "T10I4D100K.dat", 5),
    Workload("all: 2 million baskets", "all", "baskets-2m.dat", 200),
    Workload("all: 1 million clicks", "all", "clicks-1m.dat", 100),
    Workload("all: log of 3 million subscribers", "all", "services-3m.csv", 300, layout="log"),
    Workload("all: log of 20 million rows", "all", "services-4m.csv", 400, layout="log"),
    Workload("rules: T10I4D100K", "rules", "T10I4D100K.dat", 10, 0.5),
    Workload("rules: chess", "rules", "chess.dat", 1918, 0.9),
    Workload("closed: connect", "closed", "connect.dat", 13_512),
    Workload("maximal: chess", "maximal", "chess.dat", 800),
    Workload("target: 500,000 x 20 table", "target", "table-500k.csv", 1000, layout="table", target="churn=yes"),
)
BY_NAME = {workload.name: workload for workload in WORKLOADS}
