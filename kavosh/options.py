"""Every option, declared once for the command line, the Python API and the jobs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from typing import Any, NamedTuple, Self

from kavosh import machine, measures, servers, values
from kavosh.errors import OptionError
from kavosh.phrases import did_you_mean

LAYOUTS = ("baskets", "log", "onehot", "table")
KINDS = ("all", "closed", "maximal", "generators")
RANKINGS = ("count", "leverage", "confidence", "lift")
OFFER_RANKINGS = ("confidence_lower", *RANKINGS)
VERTICALS = ("diffset", "eclat", "declat", "mixed")
RUNNERS = ("embedded", "inline", "local", "hadoop")

DEFAULT_TOP, DEFAULT_MAX_LENGTH, DEFAULT_BINS = 100, 4, 4

# The groups that options fall into. A command takes whole groups.
READING, MINING, ITEMSETS, RULES, LIMITS = "reading", "mining", "itemsets", "rules", "limits"
JOBS, STORES, ALGORITHMS = "jobs", "stores", "other algorithms"
GROUPS_OF = {
    "read": (READING, LIMITS),
    "itemsets": (MINING, ITEMSETS, READING, LIMITS, JOBS, STORES, ALGORITHMS),
    "rules": (MINING, RULES, READING, LIMITS, JOBS, STORES, ALGORITHMS),
    "recommend": (READING, LIMITS, JOBS),
    "evaluate": (MINING, RULES, READING, LIMITS, JOBS, ALGORITHMS),
}


class Declaration(NamedTuple):
    name: str
    group: str
    parse: Callable[[Any], Any]
    metavar: str
    help: str

    @property
    def flag(self) -> str:
        return flag_of(self.name)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def option(group: str, parse: Callable[[Any], Any], metavar: str, help: str, default: Any = None) -> Any:
    return field(default=default, metadata={"declared": (group, parse, metavar, help)})


@dataclass(frozen=True)
class Options:
    min_support: Fraction | None = option(MINING, values.support, "SHARE", "Least share of the baskets, as 0.01 or 1%.")
    min_count: int | None = option(MINING, values.whole(1), "N", "Least number of baskets.")
    min_length: int = option(MINING, values.whole(1), "N", "Fewest items, both sides of a rule together.", 1)
    max_length: int | None = option(MINING, values.whole(1), "N", "Most items, both sides of a rule together.")
    max_results: int = option(
        MINING,
        values.whole(1),
        "N",
        "Stop, with advice, past this many rows. Default: 50 million.",
        50_000_000,
    )

    top: int | None = option(MINING, values.whole(1), "K", "Exactly the best K. Default without a support: 100.")
    by: str | None = option(
        MINING,
        values.one_of(*RANKINGS),
        "|".join(RANKINGS),
        "What makes a row best. Default for rules: leverage.",
    )
    include: tuple[str, ...] = option(MINING, values.several, "ITEM", "An item to contain (rules: antecedent).", ())
    only: tuple[str, ...] = option(MINING, values.several, "ITEM", "An item to allow (rules: antecedent).", ())
    exclude: tuple[str, ...] = option(MINING, values.several, "ITEM", "An item to leave out.", ())

    kind: str = option(ITEMSETS, values.one_of(*KINDS), "|".join(KINDS), "Which frequent itemsets.", "all")
    top_levels: int | None = option(ITEMSETS, values.whole(1), "K", "Every itemset with one of the K highest counts.")

    min_confidence: Fraction | None = option(RULES, values.confidence, "SHARE", "Least confidence, as 0.5 or 50%.")
    min_lift: Fraction | None = option(RULES, values.ratio, "RATIO", "Least lift.")
    target: tuple[str, ...] = option(RULES, values.several, "ITEM", "A consequent, or a table's column.", ())
    absent: int = option(RULES, values.whole(0, 64), "N", 'Allow up to N conditions "lacks X".', 0)
    max_consequent: int = option(RULES, values.whole(1), "N", "Most items in a consequent. Default: 1.", 1)
    per_consequent: bool = option(RULES, values.flag, "", "Take the best K of each consequent.", False)
    prune: bool | None = option(RULES, values.flag, "", "Drop rules that a shorter one matches in confidence.")
    alpha: Fraction | None = option(
        RULES, values.probability, "P", "Keep significant rules only, corrected for all that were possible."
    )
    measures: tuple[str, ...] = option(RULES, measures.parse_names, "NAME[,NAME]", "More columns, or all.", ())

    layout: str | None = option(
        READING, values.one_of(*LAYOUTS), "|".join(LAYOUTS), "What a row is, where the file leaves doubt."
    )
    basket: tuple[str, ...] = option(READING, values.several, "COL[,COL]", "The columns that identify a basket.", ())
    item: str | None = option(READING, str, "COL", "The column that holds the item, or all of a basket's items.")
    ignore: tuple[str, ...] = option(READING, values.several, "COL[,COL]", "Columns to leave out.", ())
    weight: str | None = option(READING, str, "COL", "The column that says how many baskets a row stands for.")
    population: int | None = option(
        READING, values.whole(1), "N", "Baskets in all, when the empty ones are missing from the input."
    )
    bins: int | None = option(READING, values.whole(2, 1000), "N", "Quantile ranges for a table's numbers. Default: 4.")
    ignore_case: bool = option(READING, values.flag, "", "Merge items that differ only in letter case.", False)
    delimiter: str | None = option(READING, values.separator, "CHAR", "What separates cells, or tab or space.")
    item_separator: str | None = option(READING, values.separator, "CHAR", "What separates the items within one cell.")
    decimal: str | None = option(READING, values.one_of(".", ","), ".|,", "The decimal mark of a table's numbers.")
    encoding: str | None = option(READING, values.encoding, "NAME", "The text encoding, such as cp1252.")
    header: bool | None = option(READING, values.flag, "", "Whether the first row names the columns.")
    skip_lines: int | None = option(READING, values.whole(0), "N", "Lines to pass over at the top of each file.")
    sheet: str | None = option(READING, str, "NAME", "The sheet of a workbook, by name or from 1.")
    table: str | None = option(READING, str, "NAME", "The table or view of a postgresql:// input.")
    query: str | None = option(READING, str, "SQL", "A query to read from a postgresql:// input.")
    like: str | None = option(READING, str, "OLD.kavosh", "Read the input with this stored file's recipe.")
    disjoint: bool = option(READING, values.flag, "", "No basket spans two of the stored log batches.", False)

    threads: int | None = option(LIMITS, values.whole(1, 1024), "N", "Threads to use. Default: every core.")
    memory: int | None = option(
        LIMITS, values.size, "SIZE", "Memory to stay within, as 4GB. Default: 3/4 of what there is."
    )

    runner: str = option(JOBS, values.one_of(*RUNNERS), "|".join(RUNNERS), "Where to run.", "embedded")
    nodes: int | None = option(JOBS, values.whole(1, 4096), "N", "Rule nodes in a job.")
    environment: str | None = option(
        JOBS, str, "ARCHIVE", "A task environment from `kavosh environment`. Default: built here."
    )
    mrjob_args: tuple[str, ...] = option(
        JOBS, values.several, "ARG", "An argument for mrjob. Anything after `--` is one too.", ()
    )

    mapper_store: servers.Server | None = option(
        STORES, servers.postgres_url, "URL", "A PostgreSQL server that collapses each mapper's rows."
    )
    reducer_store: servers.Server | None = option(
        STORES, servers.redis_url, "URL", "A Redis server for the collapsed rows. End it in /NAME to keep them."
    )
    rule_store: servers.Server | None = option(
        STORES, servers.redis_url, "URL", "A Redis server for each rule node's sums."
    )
    batch: str | None = option(STORES, str, "ID", "Names this batch in the reducer store. Default: its content.")

    algorithm: str = option(
        ALGORITHMS, values.lowered, "kavosh|spc|fpc|dpc|shfim|ascf|bira|tkfim", "Which method to run.", "kavosh"
    )
    resume: bool = option(ALGORITHMS, values.flag, "", "Carry on from the last finished pass of a crashed run.", False)
    vertical: str | None = option(
        ALGORITHMS, values.one_of(*VERTICALS), "|".join(VERTICALS), "SHFIM's variant. Default: diffset."
    )
    filter_bits: int | None = option(
        ALGORITHMS, values.whole(1, 32), "N", "Bits for each item in SHFIM's or ASCF's filter. Default: 16."
    )
    levels_per_job: int | None = option(ALGORITHMS, values.whole(1, 64), "N", "FPC's levels in a job. Default: 3.")
    dpc_alpha: Fraction | None = option(ALGORITHMS, values.ratio, "RATIO", "DPC's alpha when quick. Default: 1.2.")
    dpc_seconds: int | None = option(ALGORITHMS, values.whole(0), "N", "What DPC counts as quick. Default: 60.")
    bisections: int | None = option(ALGORITHMS, values.whole(1, 10), "N", "How often BIRA halves the data. Default: 1.")

    @classmethod
    def parse(cls, command: str, given: dict[str, Any]) -> Self:
        """Check what was given to a command. None means not given."""
        declared = {each.name: each for each in declarations(command)}
        parsed = {}
        for name, value in given.items():
            if name not in declared:
                raise OptionError(f"{name} is not an option of {command}.{did_you_mean(name, declared)}")
            if value is not None and not (isinstance(value, tuple) and not value):
                parsed[name] = values.parsed(declared[name].flag, declared[name].parse, value)
        # These exist only as jobs.
        if parsed.get("algorithm", "kavosh") != "kavosh" or any(declared[name].group == STORES for name in parsed):
            parsed.setdefault("runner", "inline")
        options = cls(**parsed)
        return options if command in ("read", "recommend") else options.with_defaults(command)

    def with_defaults(self, command: str) -> Self:
        """Without a support, ask for a readable answer instead of an endless one."""
        if command == "itemsets" and self.by not in (None, "count"):
            raise OptionError(f"Itemsets have no {self.by}. They go --by count.")
        if self.has_support:
            if self.per_consequent and not self.top:
                raise OptionError("--per-consequent needs --top K, to say how many rules each consequent gets.")
            return self
        if self.kind == "maximal" or self.by in ("confidence", "lift"):
            needy = "--kind maximal" if self.kind == "maximal" else f"--by {self.by}"
            raise OptionError(f"{needy} needs --min-support or --min-count: without one, one-off baskets win.")
        top = None if self.top_levels else self.top or DEFAULT_TOP
        if command == "itemsets":
            return replace(self, top=top)
        max_length = self.max_length or max(DEFAULT_MAX_LENGTH, self.min_length, len(self.include) + 1)
        return replace(self, top=top, prune=self.prune is not False, max_length=max_length)

    def __post_init__(self) -> None:
        if self.min_support and self.min_count:
            raise OptionError("Give --min-support or --min-count, not both.")
        if self.max_length and self.min_length > self.max_length:
            raise OptionError(f"--min-length {self.min_length} is above --max-length {self.max_length}.")
        if self.top and self.top_levels:
            raise OptionError("Give --top or --top-levels, not both.")
        if self.algorithm == "kavosh" and (given := self.given(ALGORITHMS)):
            raise OptionError(f"{flag_of(min(given))} is for the multipass algorithms. Add --algorithm.")
        if self.runner == "embedded" and (given := self.given(JOBS, STORES, ALGORITHMS)):
            named = "mrjob's arguments are" if self.mrjob_args else f"{flag_of(min(given))} is"
            raise OptionError(f"{named} for jobs. Add --runner local or --runner hadoop.")
        if self.environment and self.runner != "hadoop":
            raise OptionError("--environment is for Hadoop's nodes. Add --runner hadoop, or drop it.")
        if self.batch and not (self.reducer_store and self.reducer_store.name):
            raise OptionError("--batch names a batch that is kept, so it needs a --reducer-store that ends in /NAME.")
        if self.rule_store and self.rule_store.name:
            raise OptionError(f"--rule-store keeps nothing under a name. To publish rules, pass -o {self.rule_store}.")
        if self.reducer_store and self.reducer_store.is_own_host:
            raise OptionError("Every rule node reads all of the --reducer-store, so it must be one server, not {host}.")

    def given(self, *groups: str) -> dict[str, Any]:
        """The options of these groups that differ from their defaults, as JSON values that parse back."""
        return {
            each.name: spelled(value) if isinstance(value, Fraction) else value
            for each in fields(self)
            if each.metadata["declared"][0] in groups and (value := getattr(self, each.name)) != each.default
        }

    @property
    def stores(self) -> dict[str, servers.Server]:
        return {role: server for role, server in self.given(STORES).items() if role != "batch"}

    @property
    def has_support(self) -> bool:
        return bool(self.min_support or self.min_count)

    @property
    def thread_count(self) -> int:
        return self.threads or machine.cores()

    @property
    def memory_budget(self) -> int:
        return self.memory or machine.memory_budget()


def declarations(command: str) -> Iterator[Declaration]:
    for group in GROUPS_OF[command]:
        for each in fields(Options):
            if each.metadata["declared"][0] == group:
                yield Declaration(each.name, *each.metadata["declared"])


def spelled(number: Fraction) -> str:
    decimal = repr(float(number))
    return decimal if Fraction(decimal) == number else str(number)
