"""Whatever a file holds, reading it gives baskets or one of our errors, in memory that suits its size."""

import random
import subprocess
import sys
import tracemalloc

import pytest

import kavosh

HEADERS = ["order", "item", "Item 1", "Item 2", "V1", "V2", "id", "age", "Bon", "EAN", "qty", "", "0", "1", "x9" * 9]
WORDS = ["tea", "a,b", 'say "hi"', "crème", "NA", "true", "no", "", " ", "\u200b", "[1, 2]", "x|y", "2024-01-31", "-"]
# Beside the tables of a fixed size that every run has.
BYTES_ALLOWED, BYTES_PER_BYTE = 48 * 2**20, 2000


def number(rng):
    digits = rng.choice([1, 1, 2, 4, 7, 10, 13, 18, 19, 25, 320, 5000])
    whole = "".join(rng.choices("0123456789", k=digits))
    return rng.choice(
        [whole, whole, whole, f"-{whole}", f"{whole}.5", f"1e{whole[:9]}", f"1e-{whole[:9]}", f"p{whole}"]
    )


def column(rng, rows):
    """A row counter, runs of a key, a few values, or anything."""
    start, pool = rng.choice([0, 1, 10**9, 4 * 10**12, 10**30]), [number(rng) for _ in range(rng.randint(1, 5))]
    return rng.choice(
        [
            lambda: [str(start + row) for row in range(rows)],
            lambda: [str(start + row // 3) for row in range(rows)],
            lambda: rng.choices("01", k=rows),
            lambda: rng.choices(pool, k=rows),
            lambda: rng.choices(WORDS, k=rows),
            lambda: [number(rng) for _ in range(rows)],
        ]
    )()


def random_file(seed):
    """Its text, and options to read it with."""
    rng = random.Random(seed)
    width, height, delimiter = rng.randint(1, 5), rng.choice([1, 2, 4, 30, 120]), rng.choice(",;\t| ")
    rows = [list(row) for row in zip(*(column(rng, height) for _ in range(width)), strict=True)]
    if rng.random() < 0.3:
        rows = [row[: rng.randint(1, width)] for row in rows]
    names = [str(place + 1) for place in range(width)]
    if rng.random() < 0.5:
        rows.insert(0, names := rng.sample(HEADERS, width))

    def spelled(cell):
        return '"' + cell.replace('"', '""') + '"' if delimiter in cell or '"' in cell else cell

    options = {"layout": rng.choice([None, None, "baskets", "log", "onehot", "table"])}
    if options["layout"] == "log":
        options |= {"basket": names[0], "item": names[-1]}
    if rng.random() < 0.15:
        options["weight"] = rng.choice(names)
    return "".join(delimiter.join(map(spelled, row)) + "\n" for row in rows), options


def read_or_refuse(path, options):
    try:
        baskets = kavosh.read(path, **options)
    except kavosh.InputError, kavosh.OptionError:
        return
    assert all(0 < count <= len(baskets) for count in baskets.item_counts().values())


@pytest.mark.parametrize("first", range(0, 600, 50))
def test_any_file_is_read_or_refused_in_little_memory(tmp_path, first):
    for seed in range(first, first + 50):
        text, options = random_file(seed)
        (path := tmp_path / f"{seed}.csv").write_text(text)
        for attempt in range(2):  # The first may load or compile a kernel.
            tracemalloc.start()
            try:
                read_or_refuse(path, options)
                peak = tracemalloc.get_traced_memory()[1]
            finally:
                tracemalloc.stop()
            if peak < BYTES_ALLOWED + BYTES_PER_BYTE * len(text):
                break
            assert attempt == 0, f"seed {seed} took {peak:,} bytes"


@pytest.mark.parametrize(
    "text",
    [
        "1\t50\t5\t950000000\n1\t17\t4\t950000060\n2\t50\t3\t950000120\n",
        "1,5000000000012\n1,5000000000029\n2,5000000000012\n",
        "Beleg;Anzahl;EAN\n77;1;5000000000012\n77;2;5000000000029\n",
        "age,insured,income\n34,1,3100000000\n51,0,1200000000\n",
    ],
)
def test_two_cells_far_apart_are_no_range(tmp_path, text):
    """In a process with a limit, so that a failure cannot take the machine's memory."""
    (tmp_path / "a.csv").write_text(text)
    limited = f"ulimit -v 6000000; exec {sys.executable} -m kavosh inspect a.csv"
    run = subprocess.run(limited, shell=True, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0 or "Cannot tell how to read" in run.stderr, run.stderr


@pytest.mark.parametrize(
    "data",
    [
        [[["a", "b"], ["c"]]],
        [[("a", 1), ("b", 2)]],
        [[{"sku": 1}]],
        [["a", ("b", "c")]],
        [["a", {"sku": 1}]],
        [{"order": 1, "item": {"sku": 1}}],
    ],
)
@pytest.mark.parametrize("runner", ["embedded", "inline"])
def test_an_item_made_of_parts_is_refused(data, runner):
    with pytest.raises(kavosh.InputError, match="must be one value"):
        kavosh.mine_itemsets(data, runner=runner)
