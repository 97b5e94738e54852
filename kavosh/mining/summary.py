"""Say what was read, which thresholds and limits were in force, and what to try if nothing was found."""

import shlex
from collections.abc import Mapping
from typing import Any

from kavosh.conversion.dictionary import Dictionary
from kavosh.mining.plan import Plan
from kavosh.mining.rule_node import Harvest
from kavosh.options import ITEMSETS, MINING, RULES, flag_of, spelled
from kavosh.phrases import counted, listed, sized
from kavosh.reading.recipe import Recipe


def describe_input(name: str, recipe: Recipe, dictionary: Dictionary) -> list[str]:
    items = int((dictionary.counts > 0).sum())
    lines = [f"Read {name}: {recipe}.", f"{counted(dictionary.baskets, 'basket')}, {counted(items, 'item')}."]
    lines += describe_skipped(dictionary.skipped)
    if twins := dictionary.twins():
        examples = listed([" / ".join(names) for names in twins], 3)
        by_case = any(len(set(map(str.casefold, names))) < len(names) for names in twins)
        remedy = "--ignore-case merges those that differ only in case" if by_case else "Correct any that is a slip"
        lines.append(f"These are counted as different items: {examples}. {remedy}.")
    return lines


def describe_skipped(skipped: Mapping[str, int]) -> list[str]:
    return [f"Skipped {counted(rows, 'row')} with {reason}." for reason, rows in skipped.items() if rows]


def parameters_of(plan: Plan, input_name: str, rows: int, harvest: Harvest) -> dict[str, Any]:
    """What a result remembers of its run."""
    options = plan.options
    given = options.given(MINING, ITEMSETS, RULES)
    summary = describe_input(input_name, plan.recipe, plan.dictionary)
    if options.has_support:
        share = f" ({plan.min_count / plan.baskets:.3%})" if plan.baskets else ""
        summary.append(f"Support: at least {counted(plan.min_count, 'basket')}{share}.")
    else:
        summary.append("No support was given, so these are the best rows at any count.")
    in_force = {name: value for name, value in given.items() if name not in ("min_support", "min_count")}
    if plan.is_top and not options.top_levels:
        in_force["by"] = plan.by
    in_force |= {"max_results": options.max_results, "memory": sized(options.memory_budget).replace(" ", "")}
    summary.append(f"In force: {shlex.join(as_arguments(in_force))}.")
    summary += (describe_job(harvest.counters) if harvest.counters else []) + harvest.notes
    if not rows:
        summary.append(hint(plan))
    return {
        "format": plan.command,
        "rows": rows,
        "baskets": plan.baskets,
        "min_count": plan.min_count,
        "options": given,
        "recipe": plan.recipe.to_json(),
        "counters": harvest.counters,
        "passes": harvest.passes,
        "summary": summary,
    }


def describe_job(counters: dict[str, int]) -> list[str]:
    steps = [count for name, count in counters.items() if name.startswith("search steps")]
    shuffled = f" ({counted(counters['shuffle bytes'], 'byte')} shuffled)" if "shuffle bytes" in counters else ""
    rows = counted(counters.get("collapsed rows", 0), "row")
    lines = [f"Mappers collapsed the baskets to {rows}, for {counted(len(steps), 'rule node')}{shuffled}."]
    if len(steps) > 1 and any(steps):
        balance = max(steps) * len(steps) / sum(steps)
        lines.append(f"The nodes took {sum(steps):,} search steps. The busiest took {balance:.2f} times the mean.")
    return lines


def as_arguments(given: dict[str, Any]) -> list[str]:
    arguments = []
    for name, value in given.items():
        if isinstance(value, bool):
            arguments.append(flag_of(name if value else f"no_{name}"))
        else:
            for each in value if isinstance(value, tuple | list) else [value]:
                arguments += [flag_of(name), str(each)]
    return arguments


def hint(plan: Plan) -> str:
    options, dictionary = plan.options, plan.dictionary
    best = int(dictionary.counts.max(initial=0))
    if not best:
        return "Nothing was found, because every basket is empty."
    if best < plan.min_count:
        name = min(name for name, count in zip(dictionary.names, dictionary.counts, strict=True) if count == best)
        return (
            f"Nothing was found: the best item, {name}, has support {best / plan.baskets:.3g} "
            f"({counted(best, 'basket')}). Lower the support below that."
        )
    levers = ["the support"] * (plan.min_count > 1)
    levers += [
        f"{flag_of(name)} {spelled(value)}"
        for name in ("min_confidence", "min_lift")
        if (value := getattr(options, name))
    ]
    levers += ["--min-length"] * (options.min_length > 1)
    narrowing = [f"--{name}" for name in ("alpha", "target", "include", "only", "exclude") if getattr(options, name)]
    advice = [f"lower {' or '.join(levers)}"] * bool(levers) + [f"drop {' or '.join(narrowing)}"] * bool(narrowing)
    if options.max_length == 1 and plan.for_rules:
        advice = ["raise --max-length, since a rule has at least two items"]
    if not advice:
        return "Nothing was found: no two items share a basket, even at the lowest support. Check the layout above."
    return f"Nothing was found. Try to {', or '.join(advice)}."
