"""What a counted mask yields, and which of its extensions are worth following."""

from kavosh.baskets.rows import copy
from kavosh.kernels.jit import inlined
from kavosh.kernels.types import NO_ID, Record, Records
from kavosh.mining.search.goal import Goal, Kind, Perfect, is_confident, reaches
from kavosh.mining.search.state import Found, Stack


@inlined
def judge(goal: Goal, stack: Stack, frame: Record, added: Record, found: Found) -> bool:
    """Record the frame's results and drop the extensions that lead to none. Returns whether to go deeper.

    `added` is the parent's extension that made this frame.
    """
    extensions = stack.extensions[frame.first : frame.first + frame.size]
    if goal.perfect == Perfect.REQUIRED and has_closure_elsewhere(frame, extensions):
        return False
    searchable = set_aside_perfect(goal, stack, frame, extensions)
    fits = frame.required <= goal.max_length and frame.required + frame.optional >= goal.min_length
    if goal.kind == Kind.RULES:
        if not judge_rules(goal, stack, frame, extensions, fits, found):
            # No longer mask predicts anything either, so the branches after this one need not try its item.
            added.searchable = False
            return False
    else:
        keep_for_itemsets(goal, frame, extensions)
        if fits and (goal.kind != Kind.MAXIMAL or frame.size == 0):
            add_family(stack.registers[0], frame, NO_ID, frame.count, write_mask(stack, frame, found), found)
    return (
        searchable > 0
        and frame.required < goal.max_length
        and frame.required + frame.optional + searchable >= goal.min_length
    )


@inlined
def has_closure_elsewhere(frame: Record, extensions: Records) -> bool:
    """LCM's test: if an item of another branch is perfect here, that branch finds all these closed sets."""
    perfect = 0
    for extension in extensions:
        perfect += extension.count == frame.count and not extension.searchable
    return perfect > 0


@inlined
def set_aside_perfect(goal: Goal, stack: Stack, frame: Record, extensions: Records) -> int:
    """Take the items that change no count out of the search. Returns how many searchable extensions remain."""
    searchable = 0
    for extension in extensions:
        extension.searchable &= extension.count >= goal.min_mask_count
        if extension.searchable and extension.count == frame.count and goal.perfect != Perfect.SEARCHED:
            extension.searchable = False
            if goal.perfect == Perfect.OPTIONAL:
                stack.optional[frame.optional] = extension.item
                frame.optional += 1
            elif goal.perfect == Perfect.REQUIRED:
                stack.required[frame.required] = extension.item
                frame.required += 1
        searchable += extension.searchable
    return searchable


@inlined
def keep_for_itemsets(goal: Goal, frame: Record, extensions: Records) -> None:
    """Closed and maximal sets go on counting the items of other branches, which may extend them."""
    frame.size = 0
    for extension in extensions:
        if extension.searchable or (goal.kind != Kind.ITEMSETS and extension.count < frame.count):
            extensions[frame.size] = extension
            frame.size += 1


@inlined
def judge_rules(goal: Goal, stack: Stack, frame: Record, extensions: Records, fits: bool, found: Found) -> bool:
    """Record the mask's rules. Returns whether a longer mask could still predict anything."""
    start = -1
    frame.size = consequents = 0
    for extension in extensions:
        needs = goal.consequents[extension.item]
        stays = False
        is_open = extension.to_beat < 1 and frame.count >= needs.min_mask_count
        if is_open and reaches(needs, extension.count, frame.required):
            improves = not goal.prunes or beats_shorter_masks(extension, frame.count)
            if fits and improves and is_confident(needs, extension.count, frame.count):
                if start < 0:
                    start = write_mask(stack, frame, found)
                add_family(stack.registers[0], frame, extension.item, extension.count, start, found)
            stays = extension.to_beat < 1 and reaches(needs, extension.count, frame.required + 1)
        consequents += stays
        if stays or extension.searchable:
            extensions[frame.size] = extension
            frame.size += 1
    return consequents > 0


@inlined
def beats_shorter_masks(extension: Record, mask_count: int) -> bool:
    """Prune against the masks on the way here. A tie in floats stays, for the finishing step to judge."""
    confidence = extension.count / mask_count
    extension.to_beat = max(extension.to_beat, confidence)
    return confidence == extension.to_beat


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
