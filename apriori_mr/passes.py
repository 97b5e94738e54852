"""The pass driver: it ships each pass's orders, runs its job, gathers the frequent itemsets, and reports.

To resume, an algorithm simply runs again from its start, and passes in the journal are read instead of run.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from apriori_mr import candidates
from apriori_mr.journal import Journal
from apriori_mr.levels import Level, as_found, in_order
from apriori_mr.pass_job import SUMMARY_PARTS, PassJob
from kavosh.engine.types import UNLIMITED, Ids
from kavosh.errors import InputError, OptionError, TooLargeError
from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.job import read_blocks
from kavosh.mapreduce.mapping import check_unchanged
from kavosh.mapreduce.runner import Runner, Step
from kavosh.mining.guard import Guard
from kavosh.mining.plan import Plan
from kavosh.mining.rule_node import Harvest
from kavosh.options import ALGORITHMS, STORES, Options, flag_of
from kavosh.phrases import counted

# A mapper holds each candidate in a prefix tree, with its count.
BYTES_PER_CANDIDATE = 128


class Passes:
    """Pass 1, the counting of items, is the conversion's, and has run by the time an algorithm gets this."""

    def __init__(self, runner: Runner, journal: Journal, conversion: list[Step]) -> None:
        self.runner, self.journal, self.options = runner, journal, runner.options
        self.input, self.last_output, self._numbers = conversion[-1].reads, "", count(2)
        self.report: list[dict[str, Any]] = list(map(self._run, conversion))
        self.plan, _ = runner.plan_and()
        self.floor, self.guard = self.plan.first_floor, Guard(self.plan)
        self.levels = [Level(np.arange(len(self.plan.counts), dtype=np.uint32)[:, None], self.plan.counts)]
        self.report[-1] |= {
            "pass": "Level 1",
            "candidates": len(self.plan.dictionary.names),
            "frequent": self.last.size,
        }

    @property
    def last(self) -> Level:
        return self.levels[-1]

    @property
    def longest(self) -> int:
        """Whether an itemset is closed or maximal shows only in the level after it."""
        return (self.options.max_length or UNLIMITED) + (self.options.kind in ("closed", "maximal"))

    @property
    def can_grow(self) -> bool:
        """A frequent itemset one item longer needs that many frequent subsets."""
        return self.last.length < min(self.last.size, self.longest)

    def candidates_from(self, itemsets: Ids) -> Ids:
        if itemsets.shape[1] >= self.longest:
            return np.empty((0, itemsets.shape[1] + 1), np.uint32)
        if (joins := candidates.joins_of(itemsets)) * BYTES_PER_CANDIDATE > self.options.memory_budget:
            raise cannot_finish(self.plan, itemsets.shape[1] + 1, f"{joins:,} candidates, too many for --memory")
        return candidates.join_and_prune(itemsets)

    def count(self, job: type[PassJob], levels: Sequence[Ids], reads: str | None = None) -> None:
        """Run a pass that counts these levels of candidates."""
        self.run(job, [level.shape[1] for level in levels], reads, levels, candidates=sum(map(len, levels)))

    def run(
        self,
        job: type[PassJob],
        lengths: Sequence[int],
        reads: str | None,
        arrays: Sequence[NDArray[Any]] = (),
        **facts: Any,
    ) -> None:
        """Run a pass that finds the frequent itemsets of these lengths. It reads an earlier output, or the input."""
        orders, output = self.runner.folder / "orders", f"pass-{next(self._numbers)}"
        orders.write_bytes((ordered := Block("orders", {"floor": self.floor, **facts}, tuple(arrays))).to_line("0.0"))
        line = self._run(Step(job, reads or self.input, output, {"orders": orders}))
        parts = SUMMARY_PARTS if job.carries_data(ordered) else "part-*"
        told = list(read_blocks(self.runner.fetch([output], parts) / output, parts))
        if reads is None:
            check_unchanged(self.plan, (block for block in told if block.kind == "receipt"))
        found = [Level(*block.arrays) for block in told if block.kind == "frequent"]
        levels = [in_order([part for part in found if part.length == length], length) for length in lengths]
        self.levels += levels
        self.last_output = output
        title = f"Level{'s' * (len(lengths) > 1)} {', '.join(map(str, lengths))}" if lengths else job.title
        sizes = {
            "candidates": facts.get("candidates", line["candidates"]),
            "frequent": sum(level.size for level in levels),
        }
        self.report.append(line | {"pass": title} | (sizes if lengths else {}))
        self._check_size(levels)

    def _run(self, step: Step) -> dict[str, Any]:
        if (facts := self.journal.recorded(step.writes)) is not None:
            self.runner.finished.add(step.writes)
            return facts | {"resumed": True}
        if self.journal.is_resumed:
            self.runner.discard(step.writes)  # The crash may have left part of it.
            self.journal.is_resumed = False
        counters = self.runner.run(step)
        facts = {name: counters.get(name, 0) for name in ("candidates",)} | self.runner.costs[-1]
        self.journal.record(step.writes, facts)
        return facts

    def _check_size(self, levels: list[Level]) -> None:
        options = self.options
        is_final = not (self.plan.for_rules or self.plan.is_top or options.include) and options.kind == "all"
        for level in [self.levels[0]] * (len(self.levels) == len(levels) + 1) + levels:
            self.guard.admit(as_found(level), self.plan.lengths, is_final)


def cannot_finish(plan: Plan, length: int, work: str) -> TooLargeError:
    return TooLargeError(
        f"{plan.options.algorithm.upper()} cannot finish level {length}, which has {work}. "
        f"Try a higher support, --max-length {length - 1}, or --algorithm kavosh."
    )


def describe(line: dict[str, Any]) -> str:
    details = [counted(line["candidates"], "candidate")] * bool(line["candidates"])
    details += [f"{line['frequent']:,} frequent"] if "frequent" in line else []
    details += [f"{counted(line['shuffle bytes'], 'byte')} shuffled", f"{line['seconds']:.1f} s"]
    return f"{line['pass']}: {', '.join(details)}{' (from the earlier run)' * ('resumed' in line)}."


@dataclass(frozen=True)
class Multipass:
    """An algorithm, as Kavosh's entry points expect it. `takes` names the options that are its own."""

    run: Callable[[Passes], None]
    takes: tuple[str, ...] = ()
    finds_own_floor: bool = False

    def check(self, command: str, options: Options) -> None:
        name = options.algorithm.upper()
        foreign = options.given(ALGORITHMS, STORES).keys() - {"algorithm", "resume", *self.takes}
        if refused := sorted(foreign) + ["absent"] * bool(options.absent):
            raise OptionError(f"{name} cannot honour {flag_of(refused[0])}. Drop it, or choose another --algorithm.")
        if not (options.has_support or (self.finds_own_floor and is_plain_top(command, options))):
            unless = ", except for plain top itemsets (no --kind, --include or --min-length)" * self.finds_own_floor
            raise OptionError(f"{name} needs --min-support or --min-count{unless}.")

    def mine(self, runner: Runner, conversion: list[Step]) -> tuple[Plan, Harvest]:
        journal, keep = Journal(runner), False
        try:
            passes = Passes(runner, journal, conversion)
            self.run(passes)
        except BaseException as error:
            keep = not isinstance(error, InputError | OptionError | TooLargeError)  # These would only come again.
            raise
        finally:
            journal.close(keep)
        notes = [
            f"{runner.options.algorithm.upper()} took {counted(len(passes.report), 'job')}.",
            *map(describe, passes.report),
        ]
        return passes.plan, Harvest(
            itemsets=[as_found(level) for level in passes.levels], passes=passes.report, notes=notes
        )


def is_plain_top(command: str, options: Options) -> bool:
    """Whether every frequent itemset counts towards the best K, so that their counts may raise the floor."""
    is_top = command == "itemsets" and bool(options.top or options.top_levels)
    return is_top and options.kind == "all" and not options.include and options.min_length == 1
