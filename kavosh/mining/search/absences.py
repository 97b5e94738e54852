"""Extend masks with conditions "lacks X": the paper's zero bits under a Map-Key.

No complement is ever stored. Among the rows that meet a mask, those that lack X are all of them less those
that hold X, so one count of these rows prices every absence at once. In results, "lacks X" is item
`X + number of items`.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from kavosh.baskets.rows import Rows, copy, items_of, room_for
from kavosh.kernels.jit import inlined, kernel, spliced
from kavosh.kernels.ratios import cross_difference
from kavosh.kernels.types import NO_ID, Flags, Ids, Ints, Record, Records, record
from kavosh.mining.search.depth_first import STEPS_PER_CALL
from kavosh.mining.search.goal import Goal, is_confident, reaches
from kavosh.mining.search.sparse import fetch_ahead
from kavosh.mining.search.state import Found, Projection, new_found

FAMILIES_PER_BATCH = 2**14
NEAR_ROWS, NEAR_ITEMS = 2**20, 2**24

# A mask and its absences so far. `next` is the item to try lacking.
LEVEL = record(count=np.int64, mask_count=np.int64, next=np.int64, lacked=np.uint32)
REGISTERS = record(
    family=np.int64,
    depth=np.int64,
    cached=np.int64,  # How much of `Walk.path` is valid.
    counted=np.int64,  # One past the start of the mask that the first level was counted for. Its rules share that.
    most_holding=np.int64,  # The most baskets that one absence takes from that mask.
    is_near=np.bool_,  # Whether `Walk.rows` are numbers in `Walk.near`, and not in the root.
    steps=np.int64,
    families=np.int64,
    items=np.int64,
)


class Absences(NamedTuple):
    most: int
    may_lack: Flags
    # For a consequent "lacks T", T. For any other item, itself.
    subjects: Ids
    # The values of one column of a table share a number. They exclude each other, which is no news.
    columns: Ints
    # How many items begin every mask and are in no row, because all rows hold them.
    prefix: int


class Walk(NamedTuple):
    """Rows are only ever swapped about, so that those meeting each longer condition come first.

    `ends[d]` of them hold `path[: d + 1]`, which the next mask mostly shares.
    """

    registers: Records
    levels: Records
    rows: Ids
    near: Rows  # A copy of the rows with the first item of the path, if they fit. Many masks read them.
    path: Ids
    ends: Ints
    single: Ids  # Room for a list of one item.
    holding: Ints  # For each level and item, the baskets with the mask and the item...
    holding_both: Ints  # ...and with the consequent too.
    most_misses: Ints  # The most baskets without the consequent that lacking this item, or a later one, would shed.


def with_absences(goal: Callable[[], Goal], absences: Absences, root: Projection, masks: Found) -> Iterator[Found]:
    """The masks and their extensions that meet the goal. The masks themselves need only be frequent."""
    items, levels = len(absences.may_lack), absences.most + 1
    longest = int((masks.families["required"] + masks.families["optional"]).max()) + absences.most
    walk = Walk(
        np.zeros(1, REGISTERS),
        np.zeros(levels, LEVEL),
        np.empty(int(np.diff(root.starts).max()), np.uint32),
        room_for(NEAR_ROWS, NEAR_ITEMS),
        np.empty(longest, np.uint32),
        np.empty(longest, np.int64),
        np.empty(1, np.uint32),
        np.empty((levels, items), np.int64),
        np.empty((levels, items), np.int64),
        np.zeros((levels, items + 1), np.int64),
    )
    (registers,) = walk.registers
    while registers["family"] < len(masks.families):
        out = new_found(FAMILIES_PER_BATCH, longest)
        registers["families"] = registers["items"] = registers["steps"] = 0
        _extend(goal(), absences, root, masks, walk, out)
        yield Found(out.families[: registers["families"]].copy(), out.items[: registers["items"]].copy())


@kernel
def _extend(goal: Goal, absences: Absences, root: Projection, masks: Found, walk: Walk, out: Found) -> None:
    """`registers.depth` is the number of levels open for the current family."""
    registers, items = walk.registers[0], len(absences.may_lack)
    while registers.family < len(masks.families) and registers.steps < STEPS_PER_CALL:
        if registers.families == len(out.families) or registers.items + len(walk.path) > len(out.items):
            return
        family, depth = masks.families[registers.family], registers.depth
        if depth > 0 and walk.levels[depth - 1].next == items:
            registers.depth -= 1
            registers.family += depth == 1
            continue
        level = walk.levels[depth]
        mask = masks.items[family.start :][: family.required]
        if depth == 0:
            if family.consequent != NO_ID and shares_column(absences, mask, family.consequent):
                registers.family += 1
                continue
            level.count, level.mask_count, level.next = family.count, family.mask_count, 0
        elif not try_lacking(goal, absences, family, walk, depth) or shares_column(absences, mask, level.lacked):
            continue

        length = family.required + depth
        if is_wanted(goal, family, walk, depth):
            write_result(masks, family, walk, depth, items, out)
        may_grow = depth < absences.most and length < goal.max_length
        if may_grow and can_reach(goal, family, level.count, length + 1):
            if depth == 0:
                may_grow = open_mask(goal, absences, root, masks, walk)
            else:
                may_grow = open_level(goal, absences, root, masks, walk, depth)
            if may_grow:
                find_most_misses(absences, walk, depth)
                registers.depth += 1
                continue
        registers.family += depth == 0


@inlined
def open_mask(goal: Goal, absences: Absences, root: Projection, masks: Found, walk: Walk) -> bool:
    """Count the first level, unless even the best absences would leave the rule short of its confidence."""
    registers, level = walk.registers[0], walk.levels[0]
    family = masks.families[registers.family]
    mask = masks.items[family.start :][absences.prefix : family.required]
    if registers.counted != family.start + 1:
        registers.counted, meeting = family.start + 1, find_rows(root, mask, walk)
        registers.steps += count_items(rows_walked(root, walk), walk.rows[:meeting], mask[:0], walk.holding[0])
        registers.most_holding = 0
        for item, holding in enumerate(walk.holding[0]):
            if absences.may_lack[item] and holding < family.mask_count:
                registers.most_holding = max(registers.most_holding, holding)
    if family.consequent == NO_ID:
        copy(walk.holding[0], walk.holding_both[0])
        return True
    if not may_become_confident(goal, family, level, absences.most * registers.most_holding):
        return False
    # For "lacks T", count the few rows with T and subtract them.
    subject = absences.subjects[family.consequent]
    rows, chosen, needed = where_to_find(root, mask, subject, walk)
    registers.steps += count_items(rows, chosen, needed, walk.holding_both[0])
    for item in range(len(absences.may_lack) * (subject != family.consequent)):
        walk.holding_both[0, item] = walk.holding[0, item] - walk.holding_both[0, item]
    return True


@inlined
def open_level(goal: Goal, absences: Absences, root: Projection, masks: Found, walk: Walk, depth: int) -> bool:
    """The same for a deeper level, which is its parent less the few rows that hold the item lacked."""
    family, level = masks.families[walk.registers[0].family], walk.levels[depth]
    if not may_become_confident(goal, family, level, (absences.most - depth) * walk.most_misses[depth - 1, level.next]):
        return False
    holding, holding_both = walk.holding[depth], walk.holding_both[depth]
    copy(walk.holding[depth - 1], holding)
    copy(walk.holding_both[depth - 1], holding_both)
    mask = masks.items[family.start :][absences.prefix : family.required]
    rows, chosen, needed = where_to_find(root, mask, level.lacked, walk)
    for place, row in enumerate(chosen):
        fetch_ahead(rows, chosen, place)
        is_shed = holds_all(rows, row, needed)
        for earlier in walk.levels[1:depth]:
            is_shed = is_shed and not holds(rows, row, earlier.lacked)
        if is_shed:
            add_row_to(holding, rows, row, -rows.weights[row])
            if family.consequent == NO_ID or holds(rows, row, family.consequent):
                add_row_to(holding_both, rows, row, -rows.weights[row])
    walk.registers[0].steps += len(holding) + len(chosen) * (1 + len(needed))
    return True


@spliced
def where_to_find(root: Projection, mask: Ids, item: int, walk: Walk) -> tuple[Rows, Ids, Ids]:
    """The rows with both the mask and the item: the cheaper of their two lists, and what a row there must hold."""
    meeting = walk.ends[len(mask) - 1]
    rows, chosen, needed = root.rows, root.occurrences[root.starts[item] : root.starts[item + 1]], mask
    if meeting < len(chosen) * (1 + 2 * walk.registers[0].is_near):
        walk.single[0] = item
        rows, chosen, needed = rows_walked(root, walk), walk.rows[:meeting], walk.single
    return rows, chosen, needed


@inlined
def may_become_confident(goal: Goal, family: Record, level: Record, shed: int) -> bool:
    """At best, more absences keep every basket with the consequent, and shed this many without it."""
    return family.consequent == NO_ID or is_confident(
        goal.consequents[family.consequent], level.count, max(level.mask_count - shed, level.count)
    )


@inlined
def find_most_misses(absences: Absences, walk: Walk, depth: int) -> None:
    most = 0
    for item in range(len(absences.may_lack) - 1, -1, -1):
        # Lacking an item that all the baskets hold would leave none.
        if absences.may_lack[item] and walk.holding[depth, item] < walk.levels[depth].mask_count:
            most = max(most, walk.holding[depth, item] - walk.holding_both[depth, item])
        walk.most_misses[depth, item] = most


@inlined
def try_lacking(goal: Goal, absences: Absences, family: Record, walk: Walk, depth: int) -> bool:
    """Fill in level `depth` with its parent's next absence. Returns whether enough baskets remain."""
    parent, level = walk.levels[depth - 1], walk.levels[depth]
    item = parent.next
    parent.next += 1
    walk.registers[0].steps += 1
    level.lacked, level.next = item, item + 1
    level.count = parent.count - walk.holding_both[depth - 1, item]
    level.mask_count = parent.mask_count - walk.holding[depth - 1, item]
    is_subject = family.consequent != NO_ID and absences.columns[item] == absences.columns[family.consequent]
    is_idle = goal.prunes and level.mask_count == parent.mask_count
    return (
        absences.may_lack[item]
        and not (is_subject or is_idle)
        and can_reach(goal, family, level.count, family.required + depth)
    )


@inlined
def shares_column(absences: Absences, mask: Ids, item: int) -> bool:
    sharing = 0
    for held in mask:
        sharing += absences.columns[held] == absences.columns[item]
    return sharing > 0


@inlined
def can_reach(goal: Goal, family: Record, count: int, length: int) -> bool:
    if family.consequent == NO_ID:
        return reaches(goal, count, length)
    return reaches(goal.consequents[family.consequent], count, length)


@inlined
def is_wanted(goal: Goal, family: Record, walk: Walk, depth: int) -> bool:
    level = walk.levels[depth]
    if family.required + family.optional + depth < goal.min_length:
        return False
    if goal.prunes:
        for shorter in walk.levels[:depth]:
            if cross_difference(level.count, shorter.mask_count, shorter.count, level.mask_count) <= 0:
                return False
    return family.consequent == NO_ID or is_confident(
        goal.consequents[family.consequent], level.count, level.mask_count
    )


@inlined
def write_result(masks: Found, family: Record, walk: Walk, depth: int, items: int, out: Found) -> None:
    registers = walk.registers[0]
    source, target = masks.items[family.start :], out.items[registers.items :]
    copy(source[: family.required], target)
    for absence in range(depth):
        target[family.required + absence] = items + walk.levels[absence + 1].lacked
    copy(source[family.required : family.required + family.optional], target[family.required + depth :])
    result, level = out.families[registers.families], walk.levels[depth]
    result.count, result.mask_count, result.consequent = level.count, level.mask_count, family.consequent
    result.start, result.required, result.optional = registers.items, family.required + depth, family.optional
    registers.families += 1
    registers.items += result.required + result.optional


@inlined
def find_rows(root: Projection, mask: Ids, walk: Walk) -> int:
    """Bring the rows that hold the mask to the front, and return their number."""
    registers = walk.registers[0]
    shared = 0
    while shared < min(registers.cached, len(mask)) and walk.path[shared] == mask[shared]:
        shared += 1
    for place in range(shared, len(mask)):
        item = walk.path[place] = mask[place]
        if place == 0:
            occurrences = root.occurrences[root.starts[item] : root.starts[item + 1]]
            registers.is_near, walk.ends[0] = gather(root.rows, occurrences, walk.near), len(occurrences)
            for row, occurrence in enumerate(occurrences):
                walk.rows[row] = row if registers.is_near else occurrence
        else:
            walk.ends[place] = to_front(rows_walked(root, walk), walk.rows[: walk.ends[place - 1]], item)
        registers.steps += walk.ends[max(place - 1, 0)]
    registers.cached = len(mask)
    return walk.ends[len(mask) - 1]


@spliced
def rows_walked(root: Projection, walk: Walk) -> Rows:
    return walk.near if walk.registers[0].is_near else root.rows


@inlined
def gather(rows: Rows, occurrences: Ids, out: Rows) -> bool:
    """Returns whether they fit."""
    if len(occurrences) > len(out.weights):
        return False
    for place, row in enumerate(occurrences):
        fetch_ahead(rows, occurrences, place)
        start, items = out.offsets[place], items_of(rows, row)
        if start + len(items) > len(out.items):
            return False
        copy(items, out.items[start:])
        out.offsets[place + 1], out.weights[place] = start + len(items), rows.weights[row]
    return True


@inlined
def to_front(rows: Rows, chosen: Ids, item: int) -> int:
    front = 0
    for place in range(len(chosen)):
        fetch_ahead(rows, chosen, place)
        if holds(rows, chosen[place], item):
            chosen[front], chosen[place] = chosen[place], chosen[front]
            front += 1
    return front


@inlined
def holds(rows: Rows, row: int, item: int) -> bool:
    matches = 0
    for held in items_of(rows, row):
        matches += held == item
    return matches > 0


@inlined
def holds_all(rows: Rows, row: int, needed: Ids) -> bool:
    held = 0
    while held < len(needed) and holds(rows, row, needed[held]):
        held += 1
    return held == len(needed)


@inlined
def count_items(rows: Rows, chosen: Ids, needed: Ids, holding: Ints) -> int:
    """Count each item in those of the chosen rows that hold all the needed items. Returns the steps taken."""
    holding[:] = 0
    steps = len(holding)
    for place, row in enumerate(chosen):
        fetch_ahead(rows, chosen, place)
        if holds_all(rows, row, needed):
            add_row_to(holding, rows, row, rows.weights[row])
        steps += len(items_of(rows, row))
    return steps


@inlined
def add_row_to(holding: Ints, rows: Rows, row: int, weight: int) -> None:
    for item in items_of(rows, row):
        holding[item] += weight
