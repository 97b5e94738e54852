"""What a scheduler or a data engineer's own job needs: the scripts in jobs/, folders, summaries and stored parts."""

import json
import subprocess
import sys
from pathlib import Path
from runpy import run_path

import pytest
from helpers import in_order

import kavosh
from kavosh.cli.process import run
from kavosh.options.options import Options
from kavosh.results import writers
from kavosh.runners import driver, method
from kavosh.runners.cluster import BASKETS
from kavosh.runners.mrjob import containers
from kavosh.runners.sizing import Size, nodes_for
from kavosh.synthetic.quest import Quest, write_baskets
from kavosh.synthetic.vas import Vas, write_log

JOBS = Path(__file__).parents[2] / "jobs"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_baskets(Quest(baskets=3000, items=100, patterns=20), folder / "baskets.csv")
    write_log(Vas(3000, 100), folder / "log.csv")
    rows = (f"{n},{'ab'[n % 2]},{n * n % 1009 + n / 10},{'yes' if n % 7 < 3 else 'no'}\n" for n in range(3000))
    (folder / "table.csv").write_text("id,plan,spend,churn\n" + "".join(rows))
    return folder


def status_of(*arguments):
    return run(list(map(str, arguments)))


def script(name, *arguments):
    return subprocess.run([sys.executable, JOBS / name, *arguments], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(("name", "mine"), [("rules.py", kavosh.mine_rules), ("bira.py", kavosh.mine_itemsets)])
def test_a_script_runs_as_any_mrjob_job_does(inputs, tmp_path, name, mine):
    ran = script(name, "--min-support", "5%", inputs / "log.csv", "--output-dir", tmp_path / "out", "-D", "a=b", "-q")
    assert ran.returncode == 0, ran.stderr
    assert in_order(kavosh.load(tmp_path / "out")) == in_order(mine(inputs / "log.csv", min_support=0.05))


def test_a_script_has_help_prints_without_a_folder_and_names_a_mistake(inputs):
    assert "--min-support" in script("spc.py", "--help").stdout
    assert script("itemsets.py", "--top=2", inputs / "baskets.csv").stdout.startswith("items,count,support")
    refused = script("rules.py", "--min-support", "much", inputs / "baskets.csv")
    assert (refused.returncode, refused.stderr[:21]) == (2, "kavosh: --min-support")


def test_there_is_a_script_for_each_algorithm():
    jobs = [each for path in JOBS.glob("*.py") for each in run_path(str(path)).values() if hasattr(each, "command")]
    assert {each.algorithm for each in jobs} == {None, "spc", "fpc", "dpc", "shfim", "ascf", "bira", "tkfim"}


@pytest.mark.parametrize("name", ["baskets.csv", "log.csv", "table.csv"])
def test_a_scripts_own_step_does_all_in_one_job(inputs, tmp_path, name):
    asked = ["--min-count=60", "--population=3100", "--num-cores=3", f"--output-dir={tmp_path}/out", str(inputs / name)]
    sys.path.insert(0, str(JOBS))
    try:
        with __import__("rules").MineRules(asked).make_runner() as runner:
            runner.run()
    finally:
        sys.path.pop(0)
    assert in_order(kavosh.load(tmp_path / "out")) == in_order(
        kavosh.mine_rules(inputs / name, min_count=60, population=3100)
    )


@pytest.mark.parametrize("name", ["baskets.csv", "log.csv", "table.csv"])
def test_what_a_job_converted_is_mined_in_one_job(inputs, tmp_path, name):
    stored, asked = tmp_path / "stored", {"min_count": 60}
    assert status_of("convert", inputs / name, "--runner=inline", "--nodes=3", "--population=3100", "-o", stored) == 0
    expected = in_order(kavosh.mine_rules(inputs / name, population=3100, **asked))
    found = kavosh.mine_rules(stored, runner="inline", nodes=2, **asked)
    assert [job["pass"] for job in found.parameters["passes"]] == ["Mining"]
    assert in_order(found) == in_order(kavosh.mine_rules(stored, **asked)) == expected
    assert len(kavosh.read(inputs / name, like=stored)) == len(kavosh.read(inputs / name))
    (stored / "part-00001.kavosh").unlink()
    with pytest.raises(kavosh.InputError, match="one part of a conversion, and not all are here"):
        kavosh.read(stored)


@pytest.mark.parametrize("name", ["baskets.csv", "log.csv"])
def test_tasks_write_the_offers(inputs, tmp_path, monkeypatch, name):
    monkeypatch.setattr(writers, "ROWS_PER_PART", 100)
    (rules := kavosh.mine_rules(inputs / name, min_count=30)).write(tmp_path / "rules.parquet")
    asked = ["recommend", inputs / name, "--rules", tmp_path / "rules.parquet", "--runner=inline", "--nodes=3"]
    assert status_of(*asked, "-o", f"{tmp_path}/offers/", "--summary", tmp_path / "summary.json") == 0
    found, expected = kavosh.load(tmp_path / "offers"), kavosh.recommend(inputs / name, rules)
    assert sorted(map(repr, found)) == sorted(map(repr, expected))
    assert found.parameters["summary"] == expected.parameters["summary"]
    assert json.loads((tmp_path / "summary.json").read_text())["rows"] == len(expected) > 300
    assert status_of(*asked, "-o", f"{tmp_path}/slip/", "--exclude=nothing") == 2
    assert not (tmp_path / "slip").exists()
    for part in (tmp_path / "offers").glob("part-00001-*"):
        part.unlink()
    with pytest.raises(kavosh.InputError, match="lacks some of its parts"):
        kavosh.load(tmp_path / "offers")


def test_a_folder_is_replaced_only_when_asked_and_only_if_it_is_ours(inputs, tmp_path, capsys):
    asked, folder = ["itemsets", inputs / "baskets.csv", "-o", f"{tmp_path}/best/"], tmp_path / "best"
    assert [status_of(*asked, *more) for more in (["--top=3"], ["--top=4"], ["--top=5", "--overwrite"])] == [0, 2, 0]
    assert status_of(*asked, "--min-count=9999", "--overwrite", "--fail-if-empty") == 1
    assert len(kavosh.load(folder)) == 5
    (folder / "notes.txt").write_text("mine")
    assert status_of(*asked, "--overwrite") == 2
    assert "replaces only what Kavosh wrote, and not" in capsys.readouterr().err
    assert sorted(each.name for each in tmp_path.rglob("*")) == ["_SUCCESS", "best", "notes.txt", "part-00000.parquet"]


@pytest.mark.parametrize("output", [[], ["-o", "a.csv"]])
def test_the_summary_says_what_was_read_skipped_and_found_even_if_that_is_nothing(tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text("order,item\n1,a\n1,b\n,c\n2,a\n")
    asked = [
        "rules",
        "log.csv",
        "--basket=order",
        "--item=item",
        "--runner=inline",
        "--summary=s.json",
        "--fail-if-empty",
    ]
    assert status_of(*asked, "--min-count=2", *output) == 1
    summary = json.loads(Path("s.json").read_text())
    assert (summary["baskets"], summary["rows"], [*summary["skipped"].values()]) == (2, 0, [1])
    assert [job["title"] for job in summary["jobs"]] == ["Converting", "Mining"]
    assert not Path("a.csv").exists()
    assert status_of(*asked, "--min-count=1", *output) == 0
    assert json.loads(Path("s.json").read_text())["rows"] == 2


def test_with_no_baskets_the_conversion_still_wakes_the_next_job(inputs):
    name, where = "log.csv", "service = 'none'"
    options = Options.parse("rules", {"runner": "inline", "where": where})
    with driver.prepared("rules", inputs / name, options) as cluster:
        assert method.converted(cluster)[0].baskets == 0
        assert list(cluster.read(BASKETS))
    assert len(kavosh.mine_rules(inputs / name, where=where, runner="inline")) == 0


def test_a_summary_never_replaces_an_input(tmp_path):
    (path := tmp_path / "a.json").write_text('["a", "b"]\n')
    assert status_of("rules", path, "--summary", path) == 2
    assert path.read_text() == '["a", "b"]\n'


def test_containers_are_sized_within_what_the_site_and_the_user_say():
    def reducer(site, given=None, memory=None):
        settings = containers.settings_for(site, given or {}, memory, 10)
        return int(settings["mapreduce.reduce.memory.mb"]), containers.heap_in(settings["mapreduce.reduce.java.opts"])

    assert reducer({}) == reducer({"mapreduce.reduce.memory.mb": "-1"}) == (2048, 200)
    assert reducer({"mapreduce.reduce.memory.mb": "6144", "mapreduce.reduce.java.opts": "-Xms4g -Xmx5g"}) == (6144, 200)
    assert reducer({"yarn.scheduler.maximum-allocation-mb": "1536"}) == (1536, 200)
    assert reducer({}, {"mapreduce.reduce.memory.mb": "1024", "mapred.child.java.opts": "-Xmx1g"}) == (1024, 1024)
    assert reducer({}, memory=4 * 2**30)[0] > 4096


def test_there_are_nodes_enough_for_each_share_to_fit():
    assert nodes_for(Size(2**20, 5), 2**30) == 1
    assert nodes_for(Size(2**40, 12), 2**35) == 12 * 2.5 * 32
