"""The pass driver: it ships each pass's orders, runs its job, gathers the frequent itemsets, and reports.

To resume, an algorithm simply runs again from its start, and passes in the journal are read instead of run.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from apriori_mr import candidates
from apriori_mr.journal import Journal
from apriori_mr.levels import Level, as_found, in_order
from apriori_mr.options import MultipassOptions
from apriori_mr.pass_stage import Frequent, Orders, space_of
from kavosh.common.phrases import counted
from kavosh.errors import InputError, OptionError, TooLargeError
from kavosh.kernels.types import UNLIMITED, Ids
from kavosh.mining.findings import Findings, RunReport
from kavosh.mining.guard import Guard
from kavosh.mining.space import Space
from kavosh.options.declaring import flag_of
from kavosh.options.groups import Stores
from kavosh.options.options import Options
from kavosh.runners.cluster import Cluster, Step
from kavosh.stages.mapper_layer import checked_totals
from kavosh.stages.stage import Output, Stage

# A mapper holds each candidate in a prefix tree, with its count.
BYTES_PER_CANDIDATE = 128


class Passes:
    """Pass 1, the counting of items, is the conversion's, and has run by the time an algorithm gets this."""

    def __init__(self, cluster: Cluster, journal: Journal, conversion: list[Step]) -> None:
        self.cluster, self.journal, self.options = (
            cluster,
            journal,
            MultipassOptions(**cluster.options.algorithm_options),
        )
        self.input, self.last_output, self._numbers = conversion[-1].writes, "", count(2)
        self.report: list[dict[str, Any]] = list(map(self._run, conversion))
        self.question = cluster.measure()
        self.space = space_of(self.question)
        self.threshold, self.guard = self.space.min_count, Guard(self.space)
        self.levels = [Level(np.arange(self.space.items, dtype=np.uint32)[:, None], self.space.counts)]
        self.report[-1] |= {
            "pass": "Level 1",
            "candidates": len(self.question.dictionary.names),
            "frequent": self.last.size,
        }
        self._check_size(self.levels)

    @property
    def last(self) -> Level:
        return self.levels[-1]

    @property
    def longest(self) -> int:
        """Whether an itemset is closed or maximal shows only in the level after it."""
        options = self.question.options
        return (options.max_length or UNLIMITED) + (1 if options.kind in ("closed", "maximal") else 0)

    @property
    def can_grow(self) -> bool:
        """A frequent itemset one item longer needs that many frequent subsets."""
        return self.last.length < min(self.last.size, self.longest)

    def candidates_from(self, itemsets: Ids) -> Ids:
        options, length = self.question.options, itemsets.shape[1] + 1
        if length > self.longest:
            return np.empty((0, length), np.uint32)
        if (joins := candidates.joins_of(itemsets)) * BYTES_PER_CANDIDATE > options.memory_budget:
            raise cannot_finish(options, length, f"{joins:,} candidates, too many for --memory")
        return candidates.join_and_prune(itemsets)

    def count(self, stage: Stage, levels: list[Ids], reads: str | None = None) -> None:
        """Run a pass that counts these levels of candidates."""
        self.run(
            stage, Orders(threshold=self.threshold, candidates=levels), [level.shape[1] for level in levels], reads
        )

    def run(self, stage: Stage, orders: Orders, lengths: Sequence[int], reads: str | None) -> None:
        """Run a pass that finds the frequent itemsets of these lengths. It reads an earlier output, or the input."""
        self.last_output = output = f"pass-{next(self._numbers)}"
        line = self._run(Step(stage, reads or self.input, output, {"orders": [orders]}))
        told = list(self.cluster.read_reports(output) if stage.output is Output.DATA else self.cluster.read(output))
        if reads is None:
            checked_totals(self.question.dictionary, told)
        found = [message.level for message in told if isinstance(message, Frequent)]
        levels = [in_order([part for part in found if part.length == length], length) for length in lengths]
        self.levels += levels
        if levels:
            line["pass"] = f"{'Levels' if len(lengths) > 1 else 'Level'} {', '.join(map(str, lengths))}"
            line["candidates"] = sum(map(len, orders.candidates)) or line["candidates"]
            line["frequent"] = sum(level.size for level in levels)
        self.report.append(line)
        self._check_size(levels)

    def _run(self, step: Step) -> dict[str, Any]:
        if (facts := self.journal.recorded(step.writes)) is not None:
            self.cluster.finished.add(step.writes)
            return facts | {"resumed": True}
        if self.journal.is_resumed:
            self.cluster.discard(step.writes)  # The crash may have left part of it.
            self.journal.is_resumed = False
        facts = {"candidates": self.cluster.run(step).get("candidates", 0)} | self.cluster.costs[-1]
        self.journal.record(step.writes, facts)
        return dict(facts)

    def _check_size(self, levels: list[Level]) -> None:
        question = self.question
        is_final = (
            not (question.is_for_rules or question.top or question.options.include) and question.options.kind == "all"
        )
        for level in levels:
            self.guard.admit(as_found(level), question.lengths, is_final)


def cannot_finish(options: Options, length: int, work: str) -> TooLargeError:
    return TooLargeError(
        f"{options.algorithm.upper()} cannot finish level {length}, which has {work}. "
        f"Try a higher support, --max-length {length - 1}, or --algorithm kavosh."
    )


def describe(line: dict[str, Any]) -> str:
    details = [counted(line["candidates"], "candidate")] if line["candidates"] else []
    details += [f"{line['frequent']:,} frequent"] if "frequent" in line else []
    details += [f"{counted(line['shuffle bytes'], 'byte')} shuffled", f"{line['seconds']:.1f} s"]
    return f"{line['pass']}: {', '.join(details)}{' (from the earlier run)' if 'resumed' in line else ''}."


@dataclass(frozen=True)
class Multipass:
    """An algorithm, as Kavosh's entry points expect it. `takes` names the options that are its own."""

    run: Callable[[Passes], None]
    takes: tuple[str, ...] = ()
    finds_own_threshold: bool = False

    def check(self, command: str, options: Options) -> None:
        name = options.algorithm.upper()
        foreign = {*options.algorithm_options, *options.given(Stores)} - {"resume", *self.takes}
        if refused := min(foreign, default="absent" if options.absent else None):
            raise OptionError(f"{name} cannot honour {flag_of(refused)}. Drop it, or choose another --algorithm.")
        if not (options.has_support or (self.finds_own_threshold and is_plain_top(command, options))):
            unless = ", except for plain top itemsets (no --kind, --include or --min-length)"
            raise OptionError(f"{name} needs --min-support or --min-count{unless if self.finds_own_threshold else ''}.")

    def mine(self, cluster: Cluster, conversion: list[Step]) -> tuple[Space, Findings, RunReport]:
        journal, keep = Journal(cluster), False
        try:
            passes = Passes(cluster, journal, conversion)
            self.run(passes)
        except BaseException as error:
            keep = not isinstance(error, InputError | OptionError | TooLargeError)  # These would only come again.
            raise
        finally:
            journal.close(keep)
        notes = [
            f"{cluster.options.algorithm.upper()} took {counted(len(passes.report), 'job')}.",
            *map(describe, passes.report),
        ]
        findings = Findings(itemsets=list(map(as_found, passes.levels)), shortest_consequent=1)
        return passes.space, findings, RunReport(passes=passes.report, notes=notes)


def is_plain_top(command: str, options: Options) -> bool:
    """Whether every frequent itemset counts towards the best K, so that their counts may raise the threshold."""
    is_top = command == "itemsets" and bool(options.top or options.top_levels)
    return is_top and options.kind == "all" and not options.include and options.min_length == 1
