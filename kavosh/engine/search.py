"""The pruned Map-Key search: walk masks depth first, and leave a branch once its count falls short.

A mask grows from its rarest item towards more frequent ones, so each is reached exactly once. A branch
starts on sparse rows and changes to bitmaps as soon as they are cheaper.
"""

from enum import IntEnum

from kavosh.engine import dense, sparse
from kavosh.engine.closure import merge_for_closure
from kavosh.engine.dense import bitmap_at
from kavosh.engine.goal import Goal, Kind, reaches
from kavosh.engine.jit import inlined, kernel, spliced
from kavosh.engine.state import Bitmaps, Projection, Stack, Workspace
from kavosh.engine.types import Ids, Record, Records
from kavosh.engine.verdict import judge

# A few hundredths of a second, after which Python gets to show progress and to stop the search.
STEPS_PER_CALL = 2**25


class Outcome(IntEnum):
    FINISHED = 0
    PAUSED = 1
    NEEDS_ROOM = 2


@kernel
def advance(goal: Goal, root: Projection, tasks: Records, work: Workspace, batch: int) -> int:
    """Carry the search of `tasks` on from where `work` left it, until about `batch` families are found."""
    stack, registers = work.stack, work.stack.registers[0]
    deadline = registers.steps + STEPS_PER_CALL
    while True:
        parent, at_root = stack.frames[registers.depth], registers.depth == 0
        if at_root and registers.task == len(tasks):
            return Outcome.FINISHED.value
        task = tasks[registers.task - (not at_root)]
        if at_root:
            parent.cursor = task.item
        elif parent.cursor >= parent.size:
            registers.depth -= 1
            continue

        branch = stack.entries[parent.first + parent.cursor]
        is_ours = registers.depth != 1 or branch.item % task.parts == task.part
        if is_ours and branch.searchable and reaches(goal, branch.count, parent.required + 1):
            if registers.steps > deadline or registers.families >= batch or is_full(work):
                return Outcome.PAUSED.value
            if not step_down(goal, root if at_root else work.projection, task, work):
                return Outcome.NEEDS_ROOM.value
        registers.task += at_root
        parent.cursor += 1


@spliced
def step_down(goal: Goal, source: Projection, task: Record, work: Workspace) -> bool:
    """Add the item at the top frame's cursor to its mask. Returns False, to be tried again, if out of room."""
    stack, registers = work.stack, work.stack.registers[0]
    parent, child = stack.frames[registers.depth], stack.frames[registers.depth + 1]
    place = parent.first + parent.cursor
    child.count = stack.entries[place].count
    child.required, child.optional = parent.required + 1, parent.optional
    stack.required[parent.required] = stack.entries[place].item
    child.first, child.cursor, child.rows_end = parent.first + parent.size + 1, 0, parent.rows_end
    registers.wanted_entries = child.first + parent.size + 1
    if registers.wanted_entries > len(stack.entries):
        return False

    # How many of the parent's entries the child has to count.
    limit = parent.cursor if child.required < goal.max_length else 0
    if goal.kind != Kind.ITEMSETS:
        limit = parent.size
    holders = source.holders[:0]
    if parent.words:
        count_on_bitmaps(goal, stack, parent, child, limit, work.bitmaps)
    else:
        holders = source.holders[source.starts[place] : source.starts[place + 1] if limit else 0]
        if not count_on_rows(goal, source, holders, parent, child, limit, work):
            return False

    families, family_items = registers.families, registers.family_items
    go_deeper = judge(goal, stack, child, stack.entries[place], work.found)
    # The parts of a task all pass through its one-item mask. Only the first reports it, and they must agree
    # on the order of its entries.
    is_shared = registers.depth == 0 and task.parts > 1
    if is_shared and task.part > 0:
        registers.families, registers.family_items = families, family_items
    if go_deeper:
        entries = stack.entries[child.first : child.first + child.size]
        if not parent.words:
            project(goal, source, holders, child, entries, work)
        if child.words and not is_shared:
            put_frequent_first(entries)
        if child.words and goal.kind == Kind.MAXIMAL:
            skip_subsumed(goal, child, entries, work.bitmaps)
        registers.depth += 1
    return True


@inlined
def count_on_rows(
    goal: Goal, source: Projection, holders: Ids, parent: Record, child: Record, limit: int, work: Workspace
) -> bool:
    stack, registers, room = work.stack, work.stack.registers[0], work.projection.rows
    distinct, read = sparse.tally(source.rows, holders, limit, work.scratch)
    registers.steps += read + len(holders) + 1
    entries = stack.entries[child.first :]
    child.size = 0
    for entry in entries[: sparse.keep_frequent(work.scratch, distinct, goal.min_count, entries)]:
        if entry.column != parent.cursor:
            inherit(stack, parent, entry.column, entry.count, child)
    registers.wanted_rows = child.rows_end + len(holders)
    registers.wanted_items = room.offsets[child.rows_end] + read + 1
    return registers.wanted_rows <= len(room.weights) and registers.wanted_items <= len(room.items)


@inlined
def count_on_bitmaps(goal: Goal, stack: Stack, parent: Record, child: Record, limit: int, on: Bitmaps) -> None:
    words = child.words = parent.words
    child.selection, child.size = parent.selection + words, 0
    stack.registers[0].steps += limit * words + 1
    if limit == 0:
        return
    entries = stack.entries[parent.first :]
    selection = bitmap_at(on, child.selection, words)
    added = bitmap_at(on, entries[parent.cursor].column * words, words)
    dense.intersect(bitmap_at(on, parent.selection, words), added, selection)
    for place in range(limit):
        if place != parent.cursor:
            column = bitmap_at(on, entries[place].column * words, words)
            count = dense.count_common(selection, column, on.shifts)
            if count >= goal.min_count:
                inherit(stack, parent, place, count, child)


@inlined
def inherit(stack: Stack, parent: Record, place: int, count: int, child: Record) -> None:
    """Give the child one of its parent's entries. Only those before the branch stay searchable."""
    stack.entries[child.first + child.size] = stack.entries[parent.first + place]
    entry = stack.entries[child.first + child.size]
    entry.count = count
    entry.searchable &= place < parent.cursor
    child.size += 1


@spliced
def project(goal: Goal, source: Projection, holders: Ids, child: Record, entries: Records, work: Workspace) -> None:
    """Give the child rows of its own, as bitmaps if they pay."""
    rows, first, columns = work.projection.rows, child.rows_end, len(entries)
    last = sparse.project(source.rows, holders, entries, work.scratch, rows, first)
    if goal.kind == Kind.CLOSED and last - first > sparse.FEW_ROWS:
        last = merge_for_closure(rows, first, last, sparse.searched_columns(entries), work.scratch.table)
    words, repeat = dense.lay_out(rows, first, last, work.bitmaps.next_bit)
    if dense.bitmaps_pay(rows, first, last, columns, words, child.count, goal.min_count):
        dense.transpose(rows, first, last, columns, words, repeat, work.bitmaps)
        child.words, child.selection = words, columns * words
    else:
        sparse.list_holders(work.projection, first, last, child.first, columns)
        child.words, child.rows_end = 0, last


@inlined
def put_frequent_first(entries: Records) -> None:
    """Rank the entries anew, so that the rarest, whose branches hold fewest rows, get the most to search."""
    for next_place in range(1, len(entries)):
        place = next_place
        while place and entries[place - 1].count < entries[place].count:
            swap(entries[place - 1], entries[place])
            place -= 1


@inlined
def swap(this: Record, that: Record) -> None:
    this.count, that.count = that.count, this.count
    this.to_beat, that.to_beat = that.to_beat, this.to_beat
    this.item, that.item = that.item, this.item
    this.column, that.column = that.column, this.column
    this.searchable, that.searchable = that.searchable, this.searchable


@inlined
def skip_subsumed(goal: Goal, frame: Record, entries: Records, on: Bitmaps) -> None:
    """If the mask is frequent with all of the first few entries, only the last of them can lead to a maximal
    set: it extends whatever the others find."""
    words = frame.words
    common, together = bitmap_at(on, frame.selection, words), bitmap_at(on, frame.selection + words, words)
    for place in range(len(entries)):
        if entries[place].searchable:
            column = bitmap_at(on, entries[place].column * words, words)
            if dense.count_common(common, column, on.shifts) < goal.min_count:
                break
            dense.intersect(common, column, together)
            common, frame.cursor = together, place


@inlined
def is_full(work: Workspace) -> bool:
    """Whether one more mask might not fit."""
    return work.stack.registers[0].family_items + len(work.stack.required) > len(work.found.items)
