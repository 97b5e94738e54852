"""The options of the multipass algorithms. Kavosh finds them through an entry point, so this imports nothing heavy."""

from dataclasses import dataclass
from fractions import Fraction

from kavosh.options import values
from kavosh.options.declaring import Group, Option
from kavosh.options.groups import Algorithms, Switch, Text, Whole, choice


@dataclass(kw_only=True, eq=False, repr=False)
class MultipassOptions(Group):
    """Each algorithm takes `resume`, and those of the others that name it."""

    title = Algorithms.title
    resume: Switch = Option(
        values.flag,
        "",
        "For spc, fpc, dpc, shfim, ascf, bira and tkfim: carry on from the last finished pass of a crashed run.",
        False,
    )
    vertical: Text = choice(("diffset", "eclat", "declat", "mixed"), "SHFIM's variant. Default: diffset.", "diffset")
    filter_bits: Whole = Option(
        values.whole(1, 32), "N", "Bits for each item in SHFIM's or ASCF's filter. Default: 16.", 16
    )
    levels_per_job: Whole = Option(values.whole(1, 64), "N", "FPC's levels in a job. Default: 3.", 3)
    dpc_alpha: Option[float | str | Fraction, Fraction] = Option(
        values.ratio, "RATIO", "DPC's alpha when quick. Default: 1.2.", Fraction("1.2")
    )
    dpc_seconds: Whole = Option(values.whole(0), "N", "What DPC counts as quick. Default: 60.", 60)
    bisections: Whole = Option(values.whole(1, 10), "N", "How often BIRA halves the data. Default: 1.", 1)
