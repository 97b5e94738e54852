"""The mrjob jobs under the inline and local runners."""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import oracle
import pytest
from helpers import in_order, itemsets_in, random_question, rules_in
from helpers import write_baskets as write_lines

import kavosh
from kavosh.mining import partitioning
from kavosh.runners import driver
from kavosh.runners.mrjob import simulators
from kavosh.sources.text import file as text
from kavosh.stages import codec, task
from kavosh.stages.messages import Assignment
from kavosh.synthetic.quest import Quest, write_baskets

JOBS = Path(__file__).parents[2] / "jobs"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    path = tmp_path_factory.mktemp("jobs") / "till [1], *final*.csv"
    write_baskets(Quest(baskets=20_000, items=300, patterns=40), path)
    return path


@pytest.mark.parametrize("seed", range(3000, 3120))
def test_jobs_equal_brute_force(seed):
    where = {"runner": "inline", "nodes": 1 + seed % 5}
    baskets, options = random_question(seed, "rules")
    assert rules_in(kavosh.mine_rules(baskets, **options, **where)) == oracle.rules(baskets, **options), options
    baskets, options = random_question(seed, "itemsets")
    assert itemsets_in(kavosh.mine_itemsets(baskets, **options, **where)) == oracle.itemsets(baskets, **options), (
        options
    )


@pytest.mark.parametrize(("runner", "nodes"), [("inline", 1), ("inline", 37), ("local", 4)])
def test_jobs_give_the_embedded_rows(generated, runner, nodes):
    options = {"min_count": 40, "min_confidence": 0.5}
    found = kavosh.mine_rules(generated, runner=runner, nodes=nodes, **options)
    assert len(found) > 1000
    assert in_order(found) == in_order(kavosh.mine_rules(generated, **options))
    assert found.parameters["counters"]["baskets"] == 20_000


def test_one_cycle_of_few_records_however_long_the_patterns(tmp_path, monkeypatch):
    jobs, lines = [], []
    run, to_bytes = simulators.Simulator.run, codec.to_bytes
    monkeypatch.setattr(simulators.Simulator, "run", lambda self, step: jobs.append(step.stage.name) or run(self, step))
    monkeypatch.setattr(codec, "to_bytes", lambda message: lines.append(message) or to_bytes(message))
    monkeypatch.setattr(text.TextFile, "pieces", lambda *_: pytest.fail("the driver read the baskets"))
    path = write_lines(tmp_path / "long.dat", [list("abcdefghijklmno"), ["z"]] * 5000)
    assert len(kavosh.mine_itemsets(path, min_count=2, runner="inline", nodes=2, mrjob_args=["--num-cores=2"])) == 2**15
    assert jobs == ["count_items", "mine_patterns"]
    assert len(lines) < 40


@pytest.mark.parametrize("command", ["itemsets", "rules"])
@pytest.mark.parametrize(("name", "count"), [("retail", 10), ("chess", 1900), ("T10I4D100K", 20), ("mushroom", 800)])
def test_the_busiest_of_eight_nodes_is_near_the_mean(data, name, count, command):
    mine = getattr(kavosh, f"mine_{command}")
    counters = mine(data / "fimi" / f"{name}.dat", min_count=count, runner="inline", nodes=8).parameters["counters"]
    steps = [counters[f"search steps on node {node}"] for node in range(8)]
    assert min(steps) > 0
    assert max(steps) <= 1.5 * sum(steps) / 8


def test_a_task_that_crashes_is_quoted_and_nothing_is_left(generated, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(kavosh.JobError, match=r"mapper . ended with status 1.*No module named nothing"):
        kavosh.mine_rules(generated, runner="local", mrjob_args=[f"--python-bin={sys.executable} -m nothing"])
    assert not list(tmp_path.iterdir())


def test_an_argument_that_mrjob_does_not_know(generated):
    with pytest.raises(kavosh.OptionError, match="--no-such"):
        kavosh.mine_rules(generated, runner="inline", mrjob_args=["--no-such"])


def test_the_launchers_run_the_jobs_with_no_driver(generated, tmp_path):
    from kavosh.options.options import Options

    options = Options.parse("itemsets", {"min_count": 200, "runner": "inline", "nodes": 2})
    with driver.prepared("itemsets", generated, options) as cluster:
        given, (path,) = [f"--spec={cluster.home}/spec.json", "--runner=inline", "--no-conf"], cluster.inputs
        dictionary = f"--dictionary={tmp_path}/dictionary/part-00000"
        for script, *arguments in (
            ("count_items.py", path, f"--output-dir={tmp_path}/dictionary"),
            ("mine_patterns.py", path, dictionary, f"--output-dir={tmp_path}/patterns"),
            ("finish_result.py", tmp_path / "patterns", dictionary, f"--output-dir={tmp_path}/result"),
        ):
            subprocess.run([sys.executable, JOBS / script, *given, *arguments], check=True, capture_output=True)
    assert in_order(kavosh.load(tmp_path / "result")) == in_order(kavosh.mine_itemsets(generated, min_count=200))


def test_a_nodes_rows_that_fit_only_once_its_equal_rows_are_merged(tmp_path):
    """Each file is one mapper's, and holds the same 4,096 different baskets."""
    baskets = [[f"i{bit}" for bit in range(13) if number >> bit & 1] for number in range(4096, 8192)]
    for part in range(12):
        (tmp_path / f"{part}.dat").write_text("".join(" ".join(basket) + "\n" for basket in baskets))
    asked = {"min_support": 0.2, "runner": "inline", "layout": "baskets"}
    found = kavosh.mine_itemsets(tmp_path, memory="1MB", **asked)
    assert in_order(found) == in_order(kavosh.mine_itemsets(tmp_path, **asked))
    assert found.parameters["counters"]["collapsed rows"] == 12 * 4096
    different = [[*basket, f"j{copy}"] for basket in baskets for copy in range(4)]
    with pytest.raises(kavosh.TooLargeError, match="share of the baskets cannot be searched within 1 MB"):
        kavosh.mine_itemsets(different, memory="1MB", **asked)


def test_only_one_task_makes_the_partitioning(generated, monkeypatch):
    """Each call gets other estimates, as it might on another processor."""
    estimate, generator = partitioning.estimate, np.random.default_rng(0)

    def perturbed(space):
        return partitioning.Costs(*(each * generator.uniform(1, 2, len(each)) for each in estimate(space)))

    expected = in_order(kavosh.mine_itemsets(generated, min_count=40))
    monkeypatch.setattr(partitioning, "estimate", perturbed)
    assert in_order(kavosh.mine_itemsets(generated, min_count=40, runner="inline", nodes=4)) == expected


def test_a_task_refuses_rows_that_were_routed_under_another_partitioning(generated, monkeypatch):
    made_from, numbers = task.partitioning_from, itertools.count()

    def another_each_time(question, messages):
        left_out = next(numbers)
        return made_from(question, [Assignment(each.node, each.branches[left_out:]) for each in messages[-4:]])

    monkeypatch.setattr(task, "partitioning_from", another_each_time)
    with pytest.raises(kavosh.JobError, match="different partitionings"):
        kavosh.mine_itemsets(generated, min_count=40, runner="inline", nodes=4)


@pytest.mark.parametrize("asked", ["offers", "offers for a log", "kavosh", "spc", "shfim", "ascf", "bira", "tkfim"])
def test_no_outcome_rests_on_a_counter(tmp_path, monkeypatch, asked):
    """On Hadoop they come from the client's log, which a site may silence."""
    submit = simulators.Simulator.submit
    monkeypatch.setattr(simulators.Simulator, "submit", lambda *given: submit(*given) and {})
    rows = (
        ["order,item\n", *(f"{n // 2},{'ab'[n % 2]}\n" for n in range(40_000))]
        if "log" in asked
        else ["a,b,c\n", "a\n"] * 30_000
    )
    for part in range(2):
        (tmp_path / f"{part}.csv").write_text("".join(rows))
    rules = kavosh.mine_rules([["a", "b", "z"]])

    def run(**where):
        if "offers" in asked:
            return sorted(map(repr, kavosh.recommend(tmp_path, rules, n=1, **where)))
        return in_order(kavosh.mine_itemsets(tmp_path, min_count=2, **where, **({"algorithm": asked} if where else {})))

    assert run(runner="inline", nodes=2) == run()
    with (tmp_path / "1.csv").open("ab") as part:
        part.write(b"\0\0\0\n")
    with pytest.raises(kavosh.InputError, match=rf"1\.csv, line {len(rows) + 1:,} holds binary data"):
        run(runner="inline", nodes=2)
