import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

LAUNCHER = Path(__file__).parents[2] / "cluster/hadoop"


def launch(*arguments):
    return subprocess.run([sys.executable, LAUNCHER, *arguments], capture_output=True, text=True, check=False)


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


@pytest.mark.hadoop
def test_a_failure_passes_through_and_stops_the_cluster(tmp_path):
    result = launch("run", "--state", tmp_path, "--", "sh", "-c", "hadoop fs -test -d . && exit 7")
    assert result.returncode == 7, result.stderr
    assert launch("status", "--state", tmp_path).stdout.startswith("down")
