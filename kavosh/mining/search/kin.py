"""Items that may not meet in a result: an item and its ancestor, or two sides of a rule that are of one kind."""

from typing import NamedTuple

from kavosh.baskets.rows import Rows, items_of
from kavosh.kernels.jit import inlined
from kavosh.kernels.types import Ids, Record, Records

# A confidence to beat that no rule has.
UNBEATABLE = 2.0


class Kin(NamedTuple):
    """For each rank, those of its ancestors, and the numbers of its kinds. Both are empty if no item has any."""

    ancestors: Rows
    kinds: Rows


@inlined
def are_lineal(kin: Kin, this: int, that: int) -> bool:
    return contains(items_of(kin.ancestors, this), that) or contains(items_of(kin.ancestors, that), this)


@inlined
def share_a_kind(kin: Kin, this: int, that: int) -> bool:
    shared = False
    for kind in items_of(kin.kinds, this):
        shared |= contains(items_of(kin.kinds, that), kind)
    return shared


@inlined
def contains(values: Ids, wanted: int) -> bool:
    found = False
    for value in values:
        found |= value == wanted
    return found


@inlined
def leave_out_kin(kin: Kin, added: Ids, frame: Record, extensions: Records) -> None:
    """Of the items just added to a mask. One of the same kind may still join the mask, but cannot follow from it."""
    size = 0
    for extension in extensions[: frame.size]:
        stays = True
        for item in added:
            stays &= not are_lineal(kin, item, extension.item)
            if share_a_kind(kin, item, extension.item):
                extension.to_beat = UNBEATABLE
        if stays:
            extensions[size] = extension
            size += 1
    frame.size = size
