"""The jobs on real HDFS and YARN. A job costs some ten seconds, so each test checks several things."""

import gzip
import platform
import re
import shutil
import signal
import sys
import time
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow.parquet as pq
import pytest
from clusters import cluster_up
from helpers import in_order
from pyarrow import csv

import kavosh
from kavosh.runners.mrjob.lines import label_for
from kavosh.synthetic.quest import Quest, write_baskets
from kavosh.synthetic.vas import Vas, write_log

pytestmark = pytest.mark.hadoop

ASKED = ["--min-count", "40", "--min-confidence", "0.5"]
ON_HADOOP = ["--runner", "hadoop", "--nodes", "3"]
HISTORY = "/tmp/hadoop-yarn/staging/history"
SPLITS = ["-D", "mapreduce.job.maps=3"]
# Tasks share the application master's container when the input is small. Most tests want real ones.
CONTAINERS = ["-D", "mapreduce.job.ubertask.enable=false"]


@pytest.fixture(scope="module")
def baskets(tmp_path_factory):
    path = tmp_path_factory.mktemp("client") / "till [1], final.csv"
    write_baskets(Quest(baskets=20_000, items=300, patterns=40), path)
    return path


@pytest.fixture(scope="module")
def expected(baskets):
    return in_order(kavosh.mine_rules(baskets, min_count=40, min_confidence=0.5))


def loaded(cluster, folder, tmp_path):
    cluster.python(f"import kavosh; kavosh.load({folder!r}).write({str(tmp_path / 'loaded.parquet')!r})")
    return in_order(kavosh.load(tmp_path / "loaded.parquet"))


def job_settings(cluster):
    """The history server may move a job's files from the first folder to the second at any time."""
    folders = ("done_intermediate/*", "done/*/*/*/*")
    readings = "".join(f"hadoop fs -cat '{HISTORY}/{folder}/*_conf.xml'; " for folder in folders)
    return cluster.run("sh", "-c", f"{readings}true")[0]


def task_logs(cluster):
    """Of the jobs that have ended, once YARN has gathered the last one's."""
    listed = cluster.run("yarn", "application", "-list", "-appStates", "FINISHED")[0]
    command = ["yarn", "logs", "-log_files", "stderr", "-applicationId"]
    time.sleep(8)
    return "".join(cluster.run(*command, each)[0] for each in sorted(re.findall(r"application_\S+", listed))[-2:])


class OnCluster:
    options = ()

    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls, tmp_path_factory):
        with cluster_up(tmp_path_factory.mktemp("cluster"), *cls.options) as started:
            yield started


class OnEveryCluster(OnCluster):
    def test_the_runner_gives_the_embedded_rows_and_cleans_up(self, cluster, baskets, expected, tmp_path):
        cluster.kavosh("rules", baskets, *ASKED, *ON_HADOOP, "-o", tmp_path / "a.parquet", "--", *SPLITS, *CONTAINERS)
        found = kavosh.load(tmp_path / "a.parquet")
        assert in_order(found) == expected
        counters = found.parameters["counters"]
        assert counters["baskets"] == 20_000
        assert all(counters[name] > 0 for name in ("collapsed rows", "shuffle bytes", "search steps on node 2"))
        assert cluster.leftovers() == []

    def test_the_printed_commands_give_them_too(self, cluster, baskets, expected, tmp_path):
        lines = baskets.read_bytes().splitlines(keepends=True)
        (tmp_path / "parts").mkdir()
        (tmp_path / "parts/_SUCCESS").write_text("no,basket")
        (tmp_path / "parts/part-0").write_bytes(b"".join(lines[:15_000]))
        (tmp_path / "parts/part-1.gz").write_bytes(gzip.compress(b"".join(lines[15_000:])))
        cluster.run("hadoop", "fs", "-put", tmp_path / "parts", "/parts")
        printing = ["--print-commands", "--nodes", "3", "-o", "hdfs:///rules", "--", *SPLITS]
        script, note = cluster.kavosh("rules", "hdfs:///parts", *ASKED, *printing)
        assert [line.split()[1] for line in script.splitlines()] == ["fs", "jar", "jar", "jar"]
        log = cluster.run("sh", "-e", "-c", script)[1]
        assert "Launched reduce tasks=3" in log or "Launched reduce tasks=4" in log
        assert min(map(int, re.findall(r"number of splits:(\d+)", log))) >= 3
        assert loaded(cluster, "hdfs:///rules", tmp_path) == expected
        assert cluster.run("hadoop", "fs", "-ls", "-C", "/rules")[0].split() == [
            "/rules/_SUCCESS",
            "/rules/part-00000.parquet",
        ]
        cluster.run("hadoop", "fs", "-rm", "-r", re.search(r"hdfs://[^:]+", note)[0])


class TestHadoop2(OnEveryCluster):
    options = ("--version", "2")

    def test_bad_input_is_named_with_its_line_and_not_retried(self, cluster, tmp_path):
        (tmp_path / "a.csv").write_bytes(b"tea,jam\nmilk\n" * 50_000 + b"caf\xe9\n" + b"tea\n" * 30_000)
        message = cluster.kavosh("rules", tmp_path / "a.csv", "--runner", "hadoop", "--", *SPLITS, status=2)[1]
        assert "a.csv, line 100,001 is not utf-8 text" in message
        assert "FAILED" not in cluster.run("mapred", "job", "-list", "all")[0]
        assert cluster.leftovers() == []

    def test_a_failing_task_is_quoted(self, cluster, baskets):
        broken = ["--python-bin", "python3 -m nothing_at_all", "-D", "mapreduce.map.maxattempts=1"]
        assert (
            "No module named nothing_at_all" in cluster.kavosh("rules", baskets, *ON_HADOOP, "--", *broken, status=1)[1]
        )
        assert cluster.leftovers() == []

    def test_a_table_has_the_same_bins_on_every_mapper(self, cluster, tmp_path):
        rows = [f"{n},{'ab'[n % 2]},{n * n % 1009 + n / 10},{'yes' if n % 7 < 3 else 'no'}\n" for n in range(9000)]
        (tmp_path / "a.csv").write_text("id,plan,spend,churn\n" + "".join(rows))
        asked = ["--target", "churn=yes", "--absent", "1"]
        cluster.kavosh(
            "rules", tmp_path / "a.csv", *asked, "--runner=hadoop", "-o", tmp_path / "a.parquet", "--", *SPLITS
        )
        expected = kavosh.mine_rules(tmp_path / "a.csv", target="churn=yes", absent=1)
        assert in_order(kavosh.load(tmp_path / "a.parquet")) == in_order(expected)

    def test_a_filtered_log_with_returns_and_mixed_keys(self, cluster, tmp_path):
        days = ["2024-01-25", "25/01/2024", "2024-01-26", "26/01/2024"]
        rows = [
            f"{n // 4}{'.0' * (n % 2)},{days[n // 4 % 2 * 2 + n % 2]},{'abcdefg'[n % 7]},{n % 9 - 1}\n"
            for n in range(20_000)
        ]
        (tmp_path / "a.csv").write_text("order,day,item,qty\n" + "".join(rows))
        asked = ["--basket=order,day", "--item=item", "--where", "day > '2024-01-25'", "--min-count=1"]
        cluster.kavosh(
            "itemsets", tmp_path / "a.csv", *asked, "--runner=hadoop", "-o", tmp_path / "a.parquet", "--", *SPLITS
        )
        baskets = [{"abcdefg"[n % 7] for n in range(first, first + 4) if n % 9 > 1} for first in range(4, 20_000, 8)]
        assert in_order(kavosh.load(tmp_path / "a.parquet")) == in_order(kavosh.mine_itemsets(baskets, min_count=1))

    def test_offers(self, cluster, baskets, tmp_path):
        (rules := kavosh.mine_rules(baskets, min_count=40, min_confidence=0.5)).write(tmp_path / "rules.parquet")
        asked = ["--rules", tmp_path / "rules.parquet", "--runner=hadoop", "-o", tmp_path / "offers.parquet"]
        cluster.kavosh("recommend", baskets, *asked, "--", *SPLITS)
        kavosh.recommend(baskets, rules).write(tmp_path / "embedded.parquet")
        found, embedded = (pq.read_table(tmp_path / f"{name}.parquet").to_pylist() for name in ("offers", "embedded"))
        assert len(found) > 1000
        assert sorted(map(repr, found)) == sorted(map(repr, embedded))

    def test_of_two_runs_with_one_output_the_loser_removes_nothing(self, cluster, baskets, tmp_path):
        """The folder appears once the runs have checked that it is new."""
        asked = [sys.executable, "-m", "kavosh", "itemsets", baskets, "--runner=hadoop", "-o", "hdfs:///race/best"]
        with cluster.start(*asked, "--top=5") as first, cluster.start(*asked, "--top=7") as second:
            said = {top: run.communicate()[1] for top, run in ((5, first), (7, second))}
        assert sorted([first.returncode, second.returncode]) == [0, 1], said
        won, lost = (5, 7) if first.returncode == 0 else (7, 5)
        assert "was made by something else during this run" in said[lost]
        assert f"Wrote {won} itemsets" in said[won]
        assert len(loaded(cluster, "hdfs:///race/best", tmp_path)) == won
        listed = cluster.run("hadoop", "fs", "-ls", "-R", "-C", "/race")[0].split()
        assert listed == ["/race/best", "/race/best/_SUCCESS", "/race/best/part-00000.parquet"]

    def test_a_damaged_part_is_an_error_when_hadoop_logs_only_warnings(self, cluster, baskets, tmp_path):
        quiet = shutil.copytree(cluster.run("sh", "-c", "echo $HADOOP_CONF_DIR")[0].strip(), tmp_path / "conf")
        (quiet / "log4j.properties").write_text((quiet / "log4j.properties").read_text().replace("=INFO", "=WARN"))
        (tmp_path / "parts").mkdir()
        (tmp_path / "parts/0.csv").write_bytes(baskets.read_bytes())
        (tmp_path / "parts/1.csv").write_bytes(baskets.read_bytes() + b"\0\0\0\n")
        kavosh.mine_rules(baskets).write(tmp_path / "rules.parquet")
        asked = ["recommend", tmp_path / "parts", "--rules", tmp_path / "rules.parquet", "--runner=hadoop"]
        offers, said = cluster.run("env", f"HADOOP_CONF_DIR={quiet}", sys.executable, "-m", "kavosh", *asked, status=2)
        assert "1.csv, line 20,001 holds binary data" in said
        assert len(offers.splitlines()) <= 1

    def test_each_label_reaches_its_reducer_by_hadoops_own_partitioner(self, cluster, tmp_path):
        (tmp_path / "labels").write_text("".join(f"{label_for(reducer, 6)}\t{reducer}\n" for reducer in range(6)))
        job = "hadoop jar $HADOOP_STREAMING_JAR -D mapreduce.job.ubertask.enable=true -D mapreduce.job.maps=1"
        job += " -input /labels -output /labelled -mapper cat -reducer cat -numReduceTasks 6"
        cluster.run("sh", "-c", f"hadoop fs -put {tmp_path}/labels / && {job} && hadoop fs -get /labelled {tmp_path}")
        parts = sorted((tmp_path / "labelled").glob("part-*"))
        assert [part.read_text().split()[1:] for part in parts] == [[str(reducer)] for reducer in range(6)]

    def test_stored_rules_are_counted(self, cluster, baskets, expected, tmp_path):
        kavosh.mine_rules(baskets, min_count=40, min_confidence=0.5).write(tmp_path / "rules.parquet")
        asked = ["--patterns", tmp_path / "rules.parquet", "--runner=hadoop", "-o", tmp_path / "counted.parquet"]
        cluster.kavosh("count", baskets, *asked, "--", *SPLITS)
        assert in_order(kavosh.load(tmp_path / "counted.parquet")) == expected

    def test_a_file_that_is_denied_or_named_twice(self, cluster, baskets):
        cluster.run("sh", "-c", "echo a,b | hadoop fs -Dfs.permissions.umask-mode=077 -put - /private.csv")
        as_guest = ["env", "HADOOP_USER_NAME=guest", sys.executable, "-m", "kavosh", "rules", "--runner=hadoop"]
        assert "Permission denied" in cluster.run(*as_guest, "hdfs:///private.csv", status=2)[1]
        assert "named twice" in cluster.run(*as_guest, "hdfs:///private.csv", "hdfs:///priv*", status=2)[1]


class TestHadoop3(OnEveryCluster):
    options = ("--version", "3")

    @pytest.mark.parametrize("with_stores", [False, True], ids=["shuffle", "stores"])
    def test_killed_and_speculated_attempts_change_nothing(self, cluster, baskets, expected, tmp_path, with_stores):
        (marks := tmp_path / "attempts").mkdir()
        trouble = ["--files", Path(__file__).with_name("troubled_python.py")]
        trouble += ["--python-bin", f"python3 troubled_python.py {marks}", "-D", "mapreduce.reduce.speculative=true"]
        with cluster.stores() if with_stores else nullcontext({}) as stores:
            asked = [*ASKED, *ON_HADOOP, *chain(*stores.items()), "-o", tmp_path / "a.parquet"]
            cluster.kavosh("rules", baskets, *asked, "--", *SPLITS, *trouble)
        assert {"m_000000_1", "r_000000_1", "r_000002_1"} <= {path.name for path in marks.iterdir()}
        assert in_order(kavosh.load(tmp_path / "a.parquet")) == expected

    def test_a_task_outlives_the_timeout_until_ctrl_c_kills_the_job(self, cluster, tmp_path):
        write_baskets(Quest(baskets=5000, items=90, size=110, patterns=0, skew=0), tmp_path / "dense.dat")
        endless = ["rules", tmp_path / "dense.dat", "--layout=baskets", "--min-count=20", "--min-length=40"]
        impatient = ["mapreduce.task.timeout=8000", "mapreduce.task.timeout.check-interval-ms=500"]
        impatient = [f"-D{setting}" for setting in (*impatient, "mapreduce.reduce.maxattempts=1")]
        with cluster.start(
            sys.executable, "-m", "kavosh", *endless, "--runner=hadoop", "--", *impatient, *CONTAINERS
        ) as run:
            # Progress comes every ten seconds, so three such lines span more than twice the timeout.
            reports = (line for line in run.stderr if re.match(r"Mining .*map 100% reduce [1-9]", line))
            assert len(list(zip(range(3), reports, strict=False))) == 3
            run.send_signal(signal.SIGINT)
            assert run.wait() == 130
        # YARN hears of the end a few seconds after the job does.
        assert any("KILLED" in cluster.run("mapred", "job", "-list", "all")[0] for _ in range(10))
        assert cluster.leftovers() == []


class TestThreeWorkers(OnEveryCluster):
    options = ("--version", "3", "--workers", "3")

    def test_workers_see_nothing_of_ours(self, cluster, baskets):
        private = [kavosh.__file__, pytest.__file__, baskets]
        folders = " ".join(str(Path(path).parent) for path in private)
        probe = f"sh -c 'cat > /dev/null; hostname; python3 -V; ls {folders}; true'"
        script = (
            f"hadoop fs -put /etc/passwd /probe && hadoop jar $HADOOP_STREAMING_JAR {' '.join(SPLITS)} -input /probe"
        )
        script += f' -output /seen -numReduceTasks 0 -mapper "{probe}" && hadoop fs -cat /seen/part*'
        seen = cluster.run("sh", "-c", script)[0].split("\n")
        seen = {line.strip() for line in seen if line and not line.startswith("packageJobJar")}
        seen.remove(f"Python {platform.python_version()}")
        assert len(seen) > 1
        assert seen <= {"worker1", "worker2", "worker3"}

    def test_a_parquet_log_in_hdfs_on_the_papers_roles_with_shipped_kernels(self, cluster, tmp_path):
        write_log(Vas(20_000, 200), tmp_path / "log.csv")
        log = csv.read_csv(tmp_path / "log.csv")
        (tmp_path / "log").mkdir()
        for part, rows in enumerate((log[:50_000], log[50_000:])):
            pq.write_table(rows, tmp_path / f"log/part-{part}.parquet")
        cluster.run("hadoop", "fs", "-put", tmp_path / "log", "/log")
        roles = ["-Dmapreduce.map.node-label-expression=mapper", "-Dmapreduce.reduce.node-label-expression=rule"]
        asked = ["--min-count=20", "--prune", "--alpha=0.01", "--runner=hadoop", "--nodes=2"]
        cluster.kavosh("rules", "hdfs:///log", *asked, "-o", "hdfs:///offers", "--", *roles, *CONTAINERS)
        expected = kavosh.mine_rules(tmp_path / "log.csv", min_count=20, prune=True, alpha=0.01)
        assert loaded(cluster, "hdfs:///offers", tmp_path) == in_order(expected)
        logs = task_logs(cluster)
        assert {"worker1", "worker3"} <= set(re.findall(r"Container: \S+ on (worker\d)", logs))
        assert "Compiling" not in logs

    def test_from_postgresql_through_the_stores_on_another_host(self, cluster, baskets, expected, tmp_path):
        lines = baskets.read_text().splitlines()
        log = "".join(f"{number},{item}\n" for number, line in enumerate(lines) for item in line.split(",") if item)
        (tmp_path / "log.csv").write_text(log)
        with cluster.stores() as stores:
            source = stores["--mapper-store"]
            filling = [
                "-c",
                "CREATE TABLE till (ticket int, product text)",
                "-c",
                rf"\copy till FROM '{tmp_path}/log.csv' CSV",
            ]
            cluster.run("psql", source, *filling)
            asked = ["--table=till", "--basket=ticket", "--item=product", "--population=20000", *ASKED, *ON_HADOOP]
            said = cluster.kavosh(
                "rules", source, *asked, *chain(*stores.items()), "-o", tmp_path / "a.parquet", "--", *CONTAINERS
            )
        assert in_order(kavosh.load(tmp_path / "a.parquet")) == expected
        assert urlsplit(source).hostname == "master"
        logs = task_logs(cluster)
        assert re.search(r"Container: \S+ on worker", logs)
        settings = job_settings(cluster)
        assert "mine_published.py" in settings
        seen = "".join([*said, logs, settings, str(pq.read_schema(tmp_path / "a.parquet").metadata)])
        assert not [url for url in stores.values() if urlsplit(url).password in seen]
        kept = [path for path in (cluster.state / "data").rglob("*") if "usercache" in path.parts and path.is_file()]
        assert any(path.name == "spec.json" for path in kept)
        small = b"".join(path.read_bytes() for path in kept if path.suffix in (".json", ".xml", ".sh", ""))
        assert not [url for url in stores.values() if urlsplit(url).password.encode() in small]
        assert cluster.leftovers() == []


class TestMultipass(OnCluster):
    @pytest.mark.parametrize("algorithm", ["spc", "fpc", "dpc", "shfim", "ascf", "bira", "tkfim"])
    def test_the_embedded_rows(self, cluster, baskets, tmp_path, algorithm):
        asked = ["--min-count=200", "--max-length=3", "--algorithm", algorithm, "--runner=hadoop", "--nodes=1"]
        cluster.kavosh("itemsets", baskets, *asked, "-o", tmp_path / "a.parquet", "--", "-Dmapreduce.job.maps=2")
        found = in_order(kavosh.load(tmp_path / "a.parquet"))
        assert found == in_order(kavosh.mine_itemsets(baskets, min_count=200, max_length=3))
        assert {len(row["items"]) for row in found} == {1, 2, 3}
