"""`cluster/hadoop`: the configuration that it writes, and the life of a private cluster."""

import os
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import psutil
import pytest
from clusters import LAUNCHER, cluster_up, launch


def test_each_worker_gets_its_own_size_and_role(tmp_path):
    (tmp_path / "hosts").write_text("head master\na mapper 8 28g\nb rule 2 4096m\n")
    result = launch("configure", tmp_path / "hosts", "--output", tmp_path)
    assert "a=mapper b=rule" in result.stdout
    for host, memory in [("a", "28672"), ("b", "4096")]:
        settings = ElementTree.parse(tmp_path / host / "yarn-site.xml")
        assert settings.findtext("*[name='yarn.nodemanager.resource.memory-mb']/value") == memory


def test_an_unknown_role_is_reported_with_its_line(tmp_path):
    (tmp_path / "hosts").write_text("head master\na miner 8 28g\n")
    assert "line 2: 'miner'" in launch("configure", tmp_path / "hosts", "--output", tmp_path).stderr


def test_tasks_keep_apaches_sizes_and_the_site_names_no_private_user(tmp_path):
    (tmp_path / "hosts").write_text("head master\na mapper 8 28g\n")
    launch("configure", tmp_path / "hosts", "--output", tmp_path)
    names = {name.text for file in (tmp_path / "a").glob("*.xml") for name in ElementTree.parse(file).iter("name")}
    assert "mapreduce.framework.name" in names
    assert not names & {
        "mapreduce.map.memory.mb",
        "mapreduce.reduce.java.opts",
        "yarn.app.mapreduce.am.resource.mb",
        "yarn.scheduler.minimum-allocation-mb",
        "hadoop.user.group.static.mapping.overrides",
    }


def test_kerberos_on_simulated_workers_is_refused_before_anything_starts(tmp_path):
    result = launch("up", "--kerberos", "--workers", "2", "--state", tmp_path)
    assert result.returncode == 1
    assert "Leave out --workers" in result.stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.hadoop
def test_a_job_runs_as_its_user_and_virtual_memory_is_checked(tmp_path):
    with cluster_up(tmp_path, "--version", "3") as cluster:
        cluster.run("sh", "-c", "echo line | hadoop fs -put - in")
        streaming = 'hadoop jar "$HADOOP_STREAMING_JAR" -D mapreduce.job.maps=1 -D mapreduce.map.maxattempts=1'
        streaming += " -D mapred.child.java.opts='-Xmx200m -XX:CompressedClassSpaceSize=96m'"
        cluster.run("sh", "-c", f"{streaming} -input in -output out -mapper cat -reducer cat")
        assert cluster.run("hadoop", "fs", "-stat", "%u", "out/_SUCCESS") == ("analyst\n", "")

        mapper = "python3 -c 'import mmap, time; held = mmap.mmap(-1, 3 << 30); time.sleep(60)'"
        job = f'{streaming} -input in -output killed -mapper "{mapper}" -numReduceTasks 0'
        cluster.run("sh", "-c", job, status=1)
    assert "beyond the 'VIRTUAL' memory limit" in (tmp_path / "logs/localhost-nodemanager.log").read_text()


@pytest.mark.hadoop
def test_a_failure_passes_through_and_stops_the_cluster(tmp_path):
    result = launch("run", "--state", tmp_path, "--", "sh", "-c", "hadoop fs -test -d . && exit 7")
    assert result.returncode == 7, result.stderr
    assert launch("status", "--state", tmp_path).stdout.startswith("down")


@pytest.mark.hadoop
def test_no_port_is_open_outside_and_ctrl_c_leaves_no_process(tmp_path):
    command = [sys.executable, LAUNCHER, "run", "--version", "2", "--state", tmp_path, "--", "sleep", "600"]
    with subprocess.Popen(command) as process:
        while not (tmp_path / "ready").exists() and process.poll() is None:
            time.sleep(0.1)
        status = launch("status", "--state", tmp_path)
        inside = psutil.Process(process.pid).children(recursive=True)
        daemons = [each for each in inside if each.name() == "java"]
        networks = {os.readlink(f"/proc/{each.pid}/ns/net") for each in daemons}  # noqa: PTH115
        links = launch("exec", "--state", tmp_path, "--", "cat", "/proc/net/route").stdout.splitlines()[1:]
        process.send_signal(signal.SIGINT)
    assert (status.returncode, len(daemons)) == (0, 5)
    # The daemons are in a network of their own, which has no route to any other.
    assert len(networks) == 1
    assert os.readlink("/proc/self/ns/net") not in networks  # noqa: PTH115
    assert links == []
    assert process.returncode == 130
    assert not psutil.wait_procs(inside, timeout=10)[1]
