"""The Kavosh format, and staying within `--memory`."""

import json
import resource
import signal
import subprocess
import sys
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import baskets_of, counts_in, itemsets_in, random_question, run_cli

import kavosh
from kavosh.baskets import spool
from kavosh.mining import turns
from kavosh.synthetic.quest import Quest, write_baskets
from kavosh.synthetic.vas import Vas, write_log


@pytest.mark.parametrize("runner", ["embedded", "inline"])
@pytest.mark.parametrize("seed", range(10))
def test_stored_baskets_mine_like_the_original(tmp_path, seed, runner):
    baskets, options = random_question(seed, "itemsets")
    kavosh.read(baskets, population=999).write(tmp_path / "a.kavosh")
    stored = kavosh.mine_itemsets(tmp_path / "a.kavosh", runner=runner, **options)
    assert stored.to_pandas().equals(kavosh.mine_itemsets(baskets, population=999, **options).to_pandas())


def test_the_format_is_plain_parquet_of_collapsed_rows(tmp_path):
    kavosh.read([[2, 1], [1, 2], [1], []]).write(tmp_path / "a.kavosh")
    assert pq.read_table(tmp_path / "a.kavosh").to_pydict() == {"items": [[1, 2], [1], []], "weight": [2, 1, 1]}
    assert kavosh.read(tmp_path / "a.kavosh").item_counts() == {1: 3, 2: 2}


def version_1(path, version=1):
    """A file as format version 1 lays it out, made without our writer."""
    recipe = {"layout": "table", "basket": [], "item": None, "item_separator": None, "weight": None, "ignored": []}
    recipe |= {"ignore_case": False, "attributes": [{"name": "age", "decimal": ".", "edges": [30.0]}], "left_out": []}
    noted = {"format": "baskets", "version": version, "baskets": 5, "recipe": recipe}
    table = pa.table({"items": [["age=(..30)"], []], "weight": [3, 2]}, metadata={"kavosh": json.dumps(noted)})
    pq.write_table(table, path)
    return path


def test_version_1_opens_and_a_later_one_is_refused(tmp_path):
    old = version_1(tmp_path / "old.kavosh")
    assert (len(kavosh.read(old)), kavosh.read(old).item_counts()) == (5, {"age=(..30)": 3})
    assert kavosh.read(pa.table({"AGE": [31]}), like=old).item_counts() == {"age=[30..)": 1}
    with pytest.raises(kavosh.InputError, match=r"format version 3. Upgrade"):
        kavosh.read(version_1(tmp_path / "new.kavosh", 3))


def test_batches_mine_together_only_under_one_recipe(tmp_path):
    monday, tuesday = (pa.table({"age": range(first, first + 40), "day": ["x"] * 40}) for first in (20, 50))
    kavosh.read(monday, bins=2).write(tmp_path / "1.kavosh")
    kavosh.read(tuesday, bins=2).write(tmp_path / "2.kavosh")
    with pytest.raises(kavosh.InputError, match=r"different recipes.*--like"):
        kavosh.read(tmp_path)
    kavosh.read(tuesday, like=tmp_path / "1.kavosh").write(tmp_path / "2.kavosh")
    assert kavosh.read(tmp_path).item_counts() == {"day=x": 80, "age=[40..)": 60, "age=(..40)": 20}


def test_log_batches_need_to_be_declared_disjoint(tmp_path):
    for name in ("1.kavosh", "2.kavosh"):
        kavosh.read(pa.table({"order": [1, 1], "item": ["a", "b"]}), basket="order", item="item").write(tmp_path / name)
    with pytest.raises(kavosh.InputError, match="--disjoint"):
        kavosh.read(tmp_path)
    assert counts_in(kavosh.mine_itemsets(tmp_path, disjoint=True, min_count=2)) == {"a": 2, "b": 2, "ab": 2}


@pytest.fixture
def earlier(tmp_path):
    kavosh.read(baskets_of("ab c")).write(tmp_path / "a.kavosh")
    write_baskets(Quest(baskets=400_000), tmp_path / "large.dat")
    return tmp_path / "a.kavosh"


def converting(earlier, **settings):
    command = [sys.executable, "-m", "kavosh", "convert", earlier.with_name("large.dat"), "-o", earlier]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **settings)


def test_a_full_disk_leaves_the_earlier_data_whole(earlier):
    assert run_cli("convert", earlier.with_name("large.dat"), "-o", earlier.with_name("b.kavosh")).returncode == 0
    process = converting(earlier, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20)))
    assert "Cannot write" in process.communicate()[1]
    assert process.returncode == 1
    assert len(kavosh.read(earlier)) == 2
    assert not list(earlier.parent.glob(".*"))


def test_a_kill_leaves_the_earlier_data_whole(earlier):
    with converting(earlier) as process:
        while not list(earlier.parent.glob(".a.kavosh*")) and process.poll() is None:
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert len(kavosh.read(earlier)) == 2


def test_a_log_beyond_the_memory_is_spilled_and_mined_a_part_at_a_time(tmp_path, monkeypatch):
    write_log(Vas(200_000), tmp_path / "log.csv")
    expected = itemsets_in(kavosh.mine_itemsets(tmp_path / "log.csv", min_count=400))
    used = set()
    for module, name in ((spool, "Spilled"), (turns, "Turn")):
        real = getattr(module, name)
        monkeypatch.setattr(
            module,
            name,
            lambda *given, real=real, name=name: used.add(name) or real(*given),
        )
    assert itemsets_in(kavosh.mine_itemsets(tmp_path / "log.csv", min_count=400, memory="6MB")) == expected
    assert used == {"Spilled", "Turn"}


def test_a_result_beyond_the_memory_is_refused():
    with pytest.raises(kavosh.TooLargeError, match=r"would not fit in 10 MB \(--memory\)"):
        kavosh.mine_itemsets([range(20)], min_count=1, memory="10MB")
