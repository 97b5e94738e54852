"""The jobs on real HDFS and YARN. A job costs some ten seconds, so each test checks several things."""

import gzip
import json
import platform
import re
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow.parquet as pq
import pytest
from clusters import CONTAINERS, OnCluster, Trouble
from helpers import in_order
from pyarrow import csv
from shops import changing_tastes

import kavosh
from kavosh.mining.summary import as_arguments
from kavosh.runners.mrjob.lines import label_for
from kavosh.stages.mine_patterns import FULLEST_NODE
from kavosh.synthetic.quest import Quest, write_baskets
from kavosh.synthetic.vas import Vas, write_log

pytestmark = pytest.mark.hadoop

ASKED = ["--min-count", "40", "--min-confidence", "0.5"]
ON_HADOOP = ["--runner", "hadoop", "--nodes", "3"]
HISTORY = "/tmp/hadoop-yarn/staging/history"
SPLITS = ["-D", "mapreduce.job.maps=3"]
ROOT = Path(__file__).parents[2]
# For a job that is not ours. Java would otherwise reserve more than a stock container may.
SMALL_JVM = "-D mapred.child.java.opts='-Xmx200m -XX:CompressedClassSpaceSize=96m'"


@pytest.fixture(scope="module")
def baskets(tmp_path_factory):
    path = tmp_path_factory.mktemp("client") / "till [1], final.csv"
    write_baskets(Quest(baskets=20_000, items=300, patterns=40), path)
    return path


@pytest.fixture(scope="module")
def expected(baskets):
    return in_order(kavosh.mine_rules(baskets, min_count=40, min_confidence=0.5))


def job_settings(cluster):
    """The history server may move a job's files from the first folder to the second, which no user may read."""
    folders = ("done_intermediate/*", "done/*/*/*/*")
    readings = "".join(f"hadoop fs -cat '{HISTORY}/{folder}/*_conf.xml'; " for folder in folders)
    return cluster.run("sh", "-c", f"export HADOOP_USER_NAME=hdfs; {readings}true")[0]


def task_logs(cluster):
    """Of the jobs that have ended, once YARN has gathered the last one's."""
    listed = cluster.run("yarn", "application", "-list", "-appStates", "FINISHED")[0]
    command = ["yarn", "logs", "-log_files", "stderr", "-applicationId"]
    time.sleep(8)
    return "".join(cluster.run(*command, each)[0] for each in sorted(re.findall(r"application_\S+", listed))[-2:])


class OnEveryCluster(OnCluster):
    def test_the_runner_gives_the_embedded_rows_and_cleans_up(self, cluster, baskets, expected, tmp_path):
        asked = [*ASKED, *ON_HADOOP, "-o", tmp_path / "a.parquet", "--", *SPLITS, *CONTAINERS]
        said = cluster.kavosh("rules", baskets, *asked)[1]
        found = kavosh.load(tmp_path / "a.parquet")
        assert in_order(found) == expected
        counters = found.parameters["counters"]
        assert counters["baskets"] == 20_000
        assert [job["pass"] for job in found.parameters["passes"]] == ["Converting", "Mining"]
        assert all(f"{job['id']}, tracked at http://" in said for job in found.parameters["passes"])
        assert all(counters[name] > 0 for name in ("collapsed rows", "shuffle bytes", "search steps on node 2"))
        assert cluster.leftovers() == []


class OnEachVersion(OnEveryCluster):
    def test_a_printed_script_takes_its_input_when_it_runs_and_can_run_twice_at_once(
        self, cluster, baskets, expected, tmp_path
    ):
        lines = baskets.read_bytes().splitlines(keepends=True)
        (tmp_path / "parts/day=1").mkdir(parents=True)
        (tmp_path / "parts/_SUCCESS").write_text("no,basket")
        (tmp_path / "parts/day=1/part-0").write_bytes(b"".join(lines[:15_000]))
        (tmp_path / "later.gz").write_bytes(gzip.compress(b"".join(lines[15_000:])))
        cluster.run("hadoop", "fs", "-put", tmp_path / "parts", "/warehouse/parts")
        printing = ["--print-commands", "--overwrite", "--fail-if-empty", "--summary", tmp_path / "summary.json"]
        printing += ["-o", "hdfs:///warehouse/out/rules", "--", *SPLITS]
        script, note = cluster.kavosh("rules", "hdfs:///warehouse/parts", *ASKED, *printing)
        (path := tmp_path / "mine.sh").write_text(script)
        later = f"hadoop fs -mkdir /warehouse/parts/day=2 && hadoop fs -put {tmp_path}/later.gz /warehouse/parts/day=2"
        cluster.run("sh", "-c", later)
        cluster.python("import kavosh; kavosh.mine_rules([[1, 2], [3]]).write('hdfs:///warehouse/out/rules')")

        with (
            cluster.start("sh", path) as first,
            cluster.start("sh", path, "/warehouse/parts/day=2", "/warehouse/out/day 2") as second,
            ThreadPoolExecutor() as pool,
        ):
            said = list(pool.map(lambda run: run.communicate()[1], (first, second)))
        assert (first.returncode, second.returncode) == (0, 0), said
        assert cluster.load("hdfs:///warehouse/out/rules") == expected
        of_day_2 = kavosh.mine_rules(tmp_path / "later.gz", min_count=40, min_confidence=0.5)
        assert cluster.load("hdfs:///warehouse/out/day 2") == in_order(of_day_2)
        summary = json.loads((tmp_path / "summary.json").read_text())
        assert (summary["baskets"], summary["rows"]) in ((20_000, len(expected)), (5000, len(of_day_2)))
        assert [job["id"] in "".join(said) and job["url"][:4] for job in summary["jobs"]] == ["http"] * 3
        inside = ["", "/_SUCCESS", "/part-00000.parquet"]
        assert cluster.listed("/warehouse/out") == [name + each for name in ("day 2", "rules") for each in inside]
        cluster.run("hadoop", "fs", "-rm", "-r", re.search(r"hdfs://[^:]+", note)[0])
        assert cluster.leftovers() == []

    def test_a_script_of_jobs_in_stock_containers_with_trouble_and_shares_ten_times_their_memory(
        self, cluster, tmp_path
    ):
        write_baskets(Quest(baskets=200_000, items=300, size=14, patterns=40), tmp_path / "a.dat")
        asked, trouble = ["--min-count=2000", "--top=200", "--nodes=3", "--memory=1MB"], Trouble(tmp_path)
        asked += ["-Dmapreduce.map.memory.mb=1024", "-Dmapreduce.reduce.memory.mb=1024", *trouble.arguments]
        cluster.run(
            sys.executable, ROOT / "jobs/rules.py", "-r", "hadoop", *asked, tmp_path / "a.dat", "--output-dir", "best"
        )
        assert trouble.has_hit("mine_patterns")
        assert cluster.load("hdfs:///user/analyst/best") == in_order(
            kavosh.mine_rules(tmp_path / "a.dat", min_count=2000, top=200)
        )
        assert kavosh.load(cluster.state / "loaded.parquet").parameters["counters"][FULLEST_NODE] > 10 * 2**20

    def test_the_manuals_line(self, cluster, tmp_path):
        write_log(Vas(20_000, 200), tmp_path / "log.csv")
        (line,) = re.findall(r"^ASK=.*?^```", (ROOT / "docs/hadoop.md").read_text(), re.MULTILINE | re.DOTALL)
        shipped = cluster.run("hadoop", "fs", "-ls", "-C", "hdfs:///user/analyst/tmp/mrjob/kavosh-environment-*")[
            0
        ].split()[0]
        line = line.removesuffix("```").replace("hdfs:///apps/kavosh.tar.gz", shipped)
        cluster.run("sh", "-ec", f"cd {ROOT}; hadoop fs -put {tmp_path}/log.csv /warehouse/services; {line}")
        expected = kavosh.mine_rules(tmp_path / "log.csv", min_support=0.01)
        assert cluster.load("hdfs:///warehouse/rules") == in_order(expected)


class TestHadoop2(OnEachVersion):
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

    def test_offers(self, cluster, baskets, tmp_path):
        (rules := kavosh.mine_rules(baskets, min_count=40, min_confidence=0.5)).write(tmp_path / "rules.parquet")
        asked = [
            "--rules",
            tmp_path / "rules.parquet",
            "--print-commands",
            "--nodes=2",
            "-o",
            "hdfs:///warehouse/offers",
        ]
        script, note = cluster.kavosh("recommend", baskets, *asked, "--", *SPLITS)
        cluster.run("sh", "-c", script)
        assert cluster.load("hdfs:///warehouse/offers") == in_order(kavosh.recommend(baskets, rules))
        assert "exists already" in cluster.run("sh", "-c", script, status=2)[1]
        said = cluster.run("sh", "-c", script, "sh", "/warehouse/nothing", "/warehouse/none/offers", status=2)[1]
        assert re.search("^kavosh: There is no file hdfs://.*/warehouse/nothing", said, re.MULTILINE)
        assert cluster.listed("/warehouse/none") == []
        cluster.run("hadoop", "fs", "-rm", "-r", re.search(r"hdfs://[^:]+", note)[0])

    def test_of_two_runs_with_one_output_the_loser_removes_nothing(self, cluster, baskets, tmp_path):
        """The folder appears once the runs have checked that it is new."""
        asked = [
            sys.executable,
            "-m",
            "kavosh",
            "itemsets",
            baskets,
            "--runner=hadoop",
            "-o",
            "hdfs:///warehouse/race/best",
        ]
        with cluster.start(*asked, "--top=5") as first, cluster.start(*asked, "--top=7") as second:
            said = {top: run.communicate()[1] for top, run in ((5, first), (7, second))}
        assert [first.returncode, second.returncode].count(0) == 1, said
        won, lost = (5, 7) if first.returncode == 0 else (7, 5)
        assert re.search("was made by something else during this run|exists already", said[lost])
        assert f"Wrote {won} itemsets" in said[won]
        assert len(cluster.load("hdfs:///warehouse/race/best")) == won
        assert cluster.listed("/warehouse/race") == ["best", "best/_SUCCESS", "best/part-00000.parquet"]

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
        job = f"hadoop jar $HADOOP_STREAMING_JAR {SMALL_JVM} -D mapreduce.job.maps=1"
        job += " -input labels -output labelled -mapper cat -reducer cat -numReduceTasks 6"
        cluster.run("sh", "-c", f"hadoop fs -put {tmp_path}/labels && {job} && hadoop fs -get labelled {tmp_path}")
        parts = sorted((tmp_path / "labelled").glob("part-*"))
        assert [part.read_text().split()[1:] for part in parts] == [[str(reducer)] for reducer in range(6)]

    def test_stored_rules_are_counted(self, cluster, baskets, expected, tmp_path):
        kavosh.mine_rules(baskets, min_count=40, min_confidence=0.5).write(tmp_path / "rules.parquet")
        asked = ["--patterns", tmp_path / "rules.parquet", "--runner=hadoop", "-o", tmp_path / "counted.parquet"]
        cluster.kavosh("count", baskets, *asked, "--", *SPLITS)
        assert in_order(kavosh.load(tmp_path / "counted.parquet")) == expected


class TestHadoop3(OnEachVersion):
    options = ("--version", "3")

    def test_the_jobs_fit_the_embedded_model_and_score_by_it(self, cluster, baskets, tmp_path):
        expected = kavosh.fit(baskets, target="milk")
        asked = [baskets, "--target=milk", "--runner=hadoop"]
        cluster.kavosh("fit", *asked, "-o", tmp_path / "model.parquet", "--", *SPLITS)
        assert kavosh.load(tmp_path / "model.parquet").to_pandas().equals(expected.to_pandas())
        cluster.kavosh("score", *asked, "--rules", tmp_path / "model.parquet", "-o", "hdfs:///warehouse/scores")
        assert cluster.load("hdfs:///warehouse/scores") == in_order(kavosh.score(baskets, expected))

    def test_groups_with_a_catalogue_that_only_the_client_has(self, cluster, tmp_path):
        changing_tastes().assign(store=lambda rows: rows["order"] % 3).to_csv(tmp_path / "log.csv", index=False)
        (tmp_path / "menu.csv").write_text("item,kind,price\ntea,drink,2\nbeer,drink,4\nbread,food,1.5\n")
        asked = {"basket": "order", "item": "item", "catalogue": tmp_path / "menu.csv", "levels": "kind"}
        asked |= {"value": "price", "by": "extra_value", "group_by": "store"}
        cluster.kavosh("rules", tmp_path / "log.csv", *as_arguments(asked), *ON_HADOOP, "-o", tmp_path / "a.parquet")
        assert in_order(kavosh.load(tmp_path / "a.parquet")) == in_order(
            kavosh.mine_rules(tmp_path / "log.csv", **asked)
        )

    def test_killed_and_speculated_attempts_change_nothing_in_the_stores(self, cluster, baskets, expected, tmp_path):
        trouble = Trouble(tmp_path)
        with cluster.stores() as stores:
            asked = [*ASKED, *ON_HADOOP, *chain(*stores.items()), "-o", tmp_path / "a.parquet"]
            cluster.kavosh("rules", baskets, *asked, "--", *SPLITS, *trouble.arguments)
        assert trouble.has_hit("publish_triples")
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
            f"hadoop fs -put /etc/passwd probe && hadoop jar $HADOOP_STREAMING_JAR {SMALL_JVM} {SPLITS[0]}{SPLITS[1]}"
        )
        script += f' -input probe -output seen -numReduceTasks 0 -mapper "{probe}" && hadoop fs -cat seen/part*'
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
        cluster.run("hadoop", "fs", "-put", tmp_path / "log", "/warehouse/log")
        roles = ["-Dmapreduce.map.node-label-expression=mapper", "-Dmapreduce.reduce.node-label-expression=rule"]
        asked = ["--min-count=20", "--prune", "--alpha=0.01", "--runner=hadoop", "--nodes=2"]
        cluster.kavosh(
            "rules", "hdfs:///warehouse/log", *asked, "-o", "hdfs:///warehouse/offers", "--", *roles, *CONTAINERS
        )
        expected = kavosh.mine_rules(tmp_path / "log.csv", min_count=20, prune=True, alpha=0.01)
        assert cluster.load("hdfs:///warehouse/offers") == in_order(expected)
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
        assert any(path.name.endswith("spec.json") for path in kept)
        small = b"".join(path.read_bytes() for path in kept if path.suffix in (".json", ".xml", ".sh", ""))
        assert not [url for url in stores.values() if urlsplit(url).password.encode() in small]
        assert cluster.leftovers() == []
