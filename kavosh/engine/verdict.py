"""What a counted mask yields, and which of its entries are worth following."""

from kavosh.engine.goal import Goal, Kind, Perfect, is_confident, reaches
from kavosh.engine.jit import inlined
from kavosh.engine.rows import copy
from kavosh.engine.state import Found, Stack
from kavosh.engine.types import NO_ID, Record, Records


@inlined
def judge(goal: Goal, stack: Stack, frame: Record, branch: Record, found: Found) -> bool:
    """Record the frame's results and drop the entries that lead to none. Returns whether to go deeper.

    `branch` is the parent's entry that made this frame.
    """
    entries = stack.entries[frame.first : frame.first + frame.size]
    if goal.perfect == Perfect.REQUIRED and has_closure_elsewhere(frame, entries):
        return False
    searchable = set_aside_perfect(goal, stack, frame, entries)
    fits = frame.required <= goal.max_length and frame.required + frame.optional >= goal.min_length
    if goal.kind == Kind.RULES:
        if not judge_rules(goal, stack, frame, entries, fits, found):
            # No longer mask predicts anything either, so the branches after this one need not try its item.
            branch.searchable = False
            return False
    else:
        keep_for_itemsets(goal, frame, entries)
        if fits and (goal.kind != Kind.MAXIMAL or frame.size == 0):
            add_family(stack.registers[0], frame, NO_ID, frame.count, write_mask(stack, frame, found), found)
    return (
        searchable > 0
        and frame.required < goal.max_length
        and frame.required + frame.optional + searchable >= goal.min_length
    )


@inlined
def has_closure_elsewhere(frame: Record, entries: Records) -> bool:
    """LCM's test: if an item of another branch is perfect here, that branch finds all these closed sets."""
    perfect = 0
    for entry in entries:
        perfect += entry.count == frame.count and not entry.searchable
    return perfect > 0


@inlined
def set_aside_perfect(goal: Goal, stack: Stack, frame: Record, entries: Records) -> int:
    """Take the items that change no count out of the search. Returns how many searchable entries remain."""
    searchable = 0
    for entry in entries:
        if entry.searchable and entry.count == frame.count and goal.perfect != Perfect.SEARCHED:
            entry.searchable = False
            if goal.perfect == Perfect.OPTIONAL:
                stack.optional[frame.optional] = entry.item
                frame.optional += 1
            elif goal.perfect == Perfect.REQUIRED:
                stack.required[frame.required] = entry.item
                frame.required += 1
        searchable += entry.searchable
    return searchable


@inlined
def keep_for_itemsets(goal: Goal, frame: Record, entries: Records) -> None:
    """Closed and maximal sets go on counting the items of other branches, which may extend them."""
    frame.size = 0
    for entry in entries:
        if entry.searchable or (goal.kind != Kind.ITEMSETS and entry.count < frame.count):
            entries[frame.size] = entry
            frame.size += 1


@inlined
def judge_rules(goal: Goal, stack: Stack, frame: Record, entries: Records, fits: bool, found: Found) -> bool:
    """Record the mask's rules. Returns whether a longer mask could still predict anything."""
    start = -1
    frame.size = consequents = 0
    for entry in entries:
        needs = goal.consequents[entry.item]
        stays = False
        if entry.to_beat < 1 and reaches(needs, entry.count, frame.required):
            improves = not goal.prunes or beats_shorter_masks(entry, frame.count)
            if fits and improves and is_confident(needs, entry.count, frame.count):
                if start < 0:
                    start = write_mask(stack, frame, found)
                add_family(stack.registers[0], frame, entry.item, entry.count, start, found)
            stays = entry.to_beat < 1 and reaches(needs, entry.count, frame.required + 1)
        consequents += stays
        if stays or entry.searchable:
            entries[frame.size] = entry
            frame.size += 1
    return consequents > 0


@inlined
def beats_shorter_masks(entry: Record, mask_count: int) -> bool:
    """Prune against the masks on the way here. A tie in floats stays, for the finishing step to judge."""
    confidence = entry.count / mask_count
    entry.to_beat = max(entry.to_beat, confidence)
    return confidence == entry.to_beat


@inlined
def write_mask(stack: Stack, frame: Record, found: Found) -> int:
    registers = stack.registers[0]
    start = registers.family_items
    copy(stack.required[: frame.required], found.items[start:])
    copy(stack.optional[: frame.optional], found.items[start + frame.required :])
    registers.family_items += frame.required + frame.optional
    return start


@inlined
def add_family(registers: Record, frame: Record, consequent: int, count: int, start: int, found: Found) -> None:
    family = found.families[registers.families]
    registers.families += 1
    family.count, family.mask_count, family.consequent = count, frame.count, consequent
    family.start, family.required, family.optional = start, frame.required, frame.optional
