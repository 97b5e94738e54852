"""What a counted mask yields, and which of its entries are worth following."""

from kavosh.engine.jit import inlined
from kavosh.engine.ratios import cross_difference
from kavosh.engine.rows import copy
from kavosh.engine.state import Found, Goal, Kind, Stack
from kavosh.engine.types import NO_ID, Record, Records

# Perfect extensions past this many are searched like any item, so that no family outgrows a batch.
MAX_OPTIONAL = 12


@inlined
def judge(goal: Goal, stack: Stack, frame: Record, found: Found) -> bool:
    """Record the frame's results and drop the entries that lead to none. Returns whether to go deeper."""
    entries = stack.entries[frame.first : frame.first + frame.size]
    searchable = set_aside_perfect(stack, frame, entries)
    if frame.required + frame.optional >= goal.min_length:
        if goal.kind == Kind.RULES:
            record_rules(goal, stack, frame, entries, found)
        else:
            add_family(stack, frame, NO_ID, frame.count, write_mask(stack, frame, found), found)

    frame.size = consequents = 0
    for entry in entries:
        is_consequent = goal.kind == Kind.RULES and entry.count >= goal.consequents[entry.item].min_count
        consequents += is_consequent
        if entry.searchable or is_consequent:
            entries[frame.size] = entry
            frame.size += 1
    return (
        searchable > 0
        and frame.required < goal.max_length
        and frame.required + frame.optional + searchable >= goal.min_length
        and (consequents > 0 or goal.kind != Kind.RULES)
    )


@inlined
def set_aside_perfect(stack: Stack, frame: Record, entries: Records) -> int:
    """Make optional the items that change no count. Returns how many searchable entries remain."""
    searchable = 0
    for entry in entries:
        if entry.searchable and entry.count == frame.count and frame.optional < MAX_OPTIONAL:
            entry.searchable = False
            stack.optional[frame.optional] = entry.item
            frame.optional += 1
        searchable += entry.searchable
    return searchable


@inlined
def record_rules(goal: Goal, stack: Stack, frame: Record, entries: Records, found: Found) -> None:
    start = -1
    for entry in entries:
        needs = goal.consequents[entry.item]
        if (
            entry.count >= needs.min_count
            and cross_difference(entry.count, needs.denominator, needs.numerator, frame.count) >= 0
        ):
            if start < 0:
                start = write_mask(stack, frame, found)
            add_family(stack, frame, entry.item, entry.count, start, found)


@inlined
def write_mask(stack: Stack, frame: Record, found: Found) -> int:
    registers = stack.registers[0]
    start = registers.family_items
    copy(stack.required[: frame.required], found.items[start:])
    copy(stack.optional[: frame.optional], found.items[start + frame.required :])
    registers.family_items += frame.required + frame.optional
    return start


@inlined
def add_family(stack: Stack, frame: Record, consequent: int, count: int, start: int, found: Found) -> None:
    registers = stack.registers[0]
    family = found.families[registers.families]
    registers.families += 1
    family.count, family.mask_count, family.consequent = count, frame.count, consequent
    family.start, family.required, family.optional = start, frame.required, frame.optional
