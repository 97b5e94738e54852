"""Our kernels define a row. Arrow, which reads the columns, and Python's csv must agree with them."""

import csv
import io
import random

import pytest

from kavosh.baskets.item_codes import tidy
from kavosh.sources.dialect import Dialect
from kavosh.sources.text.lines import cut_into_lines

CELLS = ["tea", "", " x ", "a,b", "a;b", 'say "hi"', "two\nlines", '12" inch', "é", '"', "'"]


@pytest.mark.parametrize("seed", range(60))
def test_one_row_for_samples_blocks_and_columns(seed):
    rng = random.Random(seed)
    delimiter, width = rng.choice(",;\t|"), rng.randint(2, 4)
    rows = [[f"r{number}", *rng.choices(CELLS, k=width - 1)] for number in range(rng.randint(1, 30))]
    writing = {"delimiter": delimiter, "lineterminator": rng.choice(["\n", "\r\n"]), "quoting": rng.choice([0, 1])}
    csv.writer(text := io.StringIO(), **writing).writerows(rows)
    expected, dialect = (
        [list(map(tidy, row)) for row in rows],
        Dialect("utf-8", delimiter, columns=list("abcd"[:width])),
    )
    reader = csv.reader(io.StringIO(text.getvalue(), newline=""), delimiter=delimiter)
    assert list(dialect.split(text.getvalue())) == [(reader.line_num, list(map(tidy, row))) for row in reader]
    blocks = cut_into_lines(io.BytesIO(text.getvalue().encode()), dialect, "text", rng.choice([7, 50, 5000]))
    columns = ([column.to_pylist() for column in block.read(dialect.columns)] for block in blocks)
    assert [list(map(tidy, row)) for block in columns for row in zip(*block, strict=True)] == expected
