"""The workloads that Kavosh and its peers race on."""

from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.inputs import GENERATORS, SUBSCRIPTIONS, TICKETS, generated, public

HEAD_ROWS = 300


@dataclass(frozen=True)
class Workload:
    """`job` is all, closed, maximal, rules or target. A file that is not generated is one of the FIMI set."""

    job: str
    title: str
    file: str
    min_count: int
    confidence: float = 0
    log: dict[str, str] = field(default_factory=dict)  # The columns of a log.
    target: str = ""  # In a table.

    @property
    def name(self) -> str:
        return f"{self.job}: {self.title}"

    @property
    def layout(self) -> str:
        return "log" if self.log else "table" if self.target else "baskets"

    @property
    def separator(self) -> str:
        return "," if self.file.endswith(".csv") else " "

    @property
    def is_generated(self) -> bool:
        return self.file in GENERATORS

    @property
    def path(self) -> Path:
        return generated(self.file) if self.is_generated else public("fimi") / self.file

    @property
    def command(self) -> str:
        return "rules" if self.job in ("rules", "target") else "itemsets"

    @property
    def options(self) -> dict[str, Any]:
        """Kavosh's."""
        if self.command == "itemsets":
            return {"min_count": self.min_count, "kind": self.job, **self.log}
        return {"min_count": self.min_count, "min_confidence": self.confidence, "target": self.target or None}

    def head_in(self, folder: Path) -> Path:
        """A copy of the input's first rows."""
        if self.path.is_dir():
            import pyarrow.parquet as pq

            first = next(pq.ParquetFile(min(self.path.glob("*.parquet"))).iter_batches(HEAD_ROWS))
            with pq.ParquetWriter(folder / "head.parquet", first.schema) as writer:
                writer.write(first)
            return folder / "head.parquet"
        with self.path.open("rb") as lines:
            (folder / self.file).write_bytes(b"".join(islice(lines, HEAD_ROWS)))
        return folder / self.file


# The engine was tuned on these.
STANDARD = (
    Workload("all", "chess", "chess.dat", 1279),
    Workload("all", "connect", "connect.dat", 47_290),
    Workload("all", "retail", "retail.dat", 5),
    Workload("all", "T10I4D100K", "T10I4D100K.dat", 5),
    Workload("all", "2 million baskets", "baskets-2m.dat", 200),
    Workload("all", "1 million clicks", "clicks-1m.dat", 100),
    Workload("all", "3 million subscribers", "services-3m.csv", 300, log=SUBSCRIPTIONS),
    Workload("closed", "connect", "connect.dat", 13_512),
    Workload("maximal", "chess", "chess.dat", 800),
    Workload("rules", "T10I4D100K", "T10I4D100K.dat", 10, 0.5),
    Workload("rules", "chess", "chess.dat", 1918, 0.9),
    Workload("target", "500,000 x 20 table", "table-500k.csv", 1000, target="churn=yes"),
)
OTHERS = (
    Workload("all", "100,000 items", "wide.dat", 50),
    Workload("all", "baskets of 100 items", "long.dat", 700),
    Workload("all", "heavy skew", "skewed.dat", 1000),
    Workload("all", "text names", "named.csv", 100),
    Workload("all", "10 million clicks", "clicks-10m.dat", 1000),
    Workload("all", "TPC-DS SF1", "tpcds-1/store_sales", 120, log=TICKETS),
    Workload("closed", "retail", "retail.dat", 3),
    Workload("maximal", "T10I4D100K", "T10I4D100K.dat", 10),
    Workload("rules", "retail", "retail.dat", 5, 0.5),
    Workload("rules", "text names", "named.csv", 100, 0.5),
)
# The studies compare these with Spark alone.
STUDIED = (
    Workload("all", "TPC-DS SF10", "tpcds-10/store_sales", 212, log=TICKETS),
    Workload("all", "0.6 million subscribers", "services-0.6m.csv", 600, log=SUBSCRIPTIONS),
    Workload("all", "6 million subscribers", "services-6m.csv", 6000, log=SUBSCRIPTIONS),
)
BY_NAME = {workload.name: workload for workload in STANDARD + OTHERS + STUDIED}
