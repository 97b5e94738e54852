"""A mobile operator's log of value-added services: (subscriber, service) rows in no order."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from kavosh.baskets.spool import Spool
from kavosh.common import arrays, files, machine, progress
from kavosh.common.arrays import bytes_of, joined
from kavosh.common.locations import compression_of, format_of
from kavosh.common.parallel import in_threads
from kavosh.errors import OptionError
from kavosh.kernels.types import Ints
from kavosh.synthetic.quest import Quest

SUBSCRIBERS_PER_BLOCK = 2**18
FIRST_NUMBER = 989_100_000_000
DEFAULT_SHARES = (0.8, 0.55)  # Services that come with the SIM card.
RENEWED = 0.1
SHARE_WITH_ANTECEDENT = 0.002


class Planted(NamedTuple):
    """Services go by their place after the ordinary ones. A rule's own services have no other buyers."""

    antecedent: tuple[int, ...]
    absent: tuple[int, ...]
    consequent: int
    confidence: float


PLANTED = (
    Planted((0, 1), (), 2, 0.8),
    Planted((3, 4, 5), (), 6, 0.9),
    Planted((7,), (8,), 9, 0.85),
    Planted(tuple(range(10, 19)), (), 19, 0.75),
)
RESERVED = 20 + len(DEFAULT_SHARES)


@dataclass(frozen=True)
class Vas:
    subscribers: int = 1_000_000
    services: int = 3000
    seed: int = 0

    @cached_property
    def ordinary(self) -> Quest:
        """Skewed single services, and bundles of them."""
        return Quest(self.subscribers, self.services - RESERVED, 3.3, patterns=300, skew=0.9, seed=self.seed)

    def name(self, service: int) -> str:
        return f"S{service:04}"

    def planted_rules(self) -> list[dict[str, Any]]:
        def names(services: tuple[int, ...]) -> list[str]:
            return [self.name(self.ordinary.items + service) for service in services]

        return [
            {
                "antecedent": names(rule.antecedent),
                "antecedent_absent": names(rule.absent),
                "consequent": names((rule.consequent,)),
                "confidence": rule.confidence,
            }
            for rule in PLANTED
        ]

    def block(self, first: int) -> Ints:
        """The shuffled rows of some subscribers, each as subscriber * services + service."""
        number, size = first // SUBSCRIBERS_PER_BLOCK, min(SUBSCRIBERS_PER_BLOCK, self.subscribers - first)
        generator, rows = np.random.default_rng([self.seed, 2, number]), self.ordinary.block(number, size)
        everyone = np.arange(first, first + size) * self.services
        parts = [np.repeat(everyone, rows.lengths) + rows.items]

        def some(subscribers: Ints, share: float) -> Ints:
            return subscribers[generator.random(len(subscribers)) < share]

        def subscribe(subscribers: Ints, *services: int) -> None:
            parts.extend(subscribers + self.ordinary.items + service for service in services)

        for place, share in enumerate(DEFAULT_SHARES):
            subscribe(some(everyone, share), RESERVED - 1 - place)
        for rule in PLANTED:
            # One group meets the rule. Each other misses it by one condition, and so makes that one matter.
            groups = len(rule.antecedent) + len(rule.absent) + 1
            drawn = generator.integers(round(1 / SHARE_WITH_ANTECEDENT), size=size)
            meeting, *missing = (everyone[drawn == group] for group in range(groups))
            subscribe(meeting, *rule.antecedent)
            subscribe(some(meeting, rule.confidence), rule.consequent)
            for condition, group in zip(rule.antecedent + rule.absent, missing, strict=True):
                subscribe(group, *set(rule.antecedent) ^ {condition})
        subscribed = np.concatenate(parts)
        return generator.permutation(np.concatenate([subscribed, some(subscribed, RENEWED)]))


def lists_planted_rules(path: Path, vas: Vas) -> bool:
    try:
        return {tuple(rule) for rule in json.loads(path.read_bytes())} == {tuple(rule) for rule in vas.planted_rules()}
    except OSError, ValueError, TypeError:
        return False


def write_log(vas: Vas, path: Path) -> tuple[int, Path]:
    """Returns the number of rows, and the file beside the log that lists the planted rules."""
    if format_of(path.name) != ".csv":
        raise OptionError(f"The log is CSV. End {path.name} in .csv or .csv.gz.")
    files.check_writable(path)
    beside = path.with_name(f"{path.name.partition('.csv')[0]}.planted.json")
    if beside.exists() and not lists_planted_rules(beside, vas):
        raise OptionError(f"The planted rules would replace {beside}, which holds something else. Name another log.")
    threads, spool = machine.cores(), Spool(machine.memory_budget() // 4)
    firsts = range(0, vas.subscribers, SUBSCRIBERS_PER_BLOCK)
    progress.begin("Generating")
    blocks = [(spool.hold(rows), len(rows)) for rows in in_threads(vas.block, firsts, threads)]
    names = arrays.texts([vas.name(service) for service in range(vas.services)])

    def lines(part: int) -> pa.Buffer:
        """A slice of every block, so that a subscriber's rows lie all over the file."""
        slices = [rows[size * part // len(blocks) : size * (part + 1) // len(blocks)] for rows, size in blocks]
        shuffled = np.random.default_rng([vas.seed, 3, part]).permutation(np.concatenate(slices))
        subscribers, services = np.divmod(shuffled, vas.services)
        numbers = arrays.to_arrow(FIRST_NUMBER + subscribers).cast(pa.string())
        return bytes_of(joined(numbers, ",", arrays.take(names, services), "\n"))

    activity = progress.begin("Writing", len(blocks))
    with files.writing(path) as scratch, pa.output_stream(scratch, compression_of(path)) as file:
        file.write(b"subscriber,service\n")
        for text in in_threads(lines, range(len(blocks)), threads):
            file.write(text)
            activity.done += 1
    with files.writing(beside) as scratch:
        scratch.write_text(json.dumps(vas.planted_rules(), indent=1) + "\n")
    return sum(size for _, size in blocks), beside
