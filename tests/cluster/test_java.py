"""Which Java a Hadoop release gets."""

from pathlib import Path

import pytest

from cluster.provision import java
from cluster.provision.distribution import Distribution
from cluster.provision.errors import ClusterError


@pytest.fixture(autouse=True)
def _no_java(tmp_path, monkeypatch):
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "path/bin"))
    monkeypatch.setattr(java, "SYSTEM_JAVAS", tmp_path / "system")


def install_java(home: Path, version: str) -> Path:
    (home / "bin").mkdir(parents=True)
    (home / "bin/java").write_text(f"#!/bin/sh\necho 'openjdk version \"{version}\"' >&2\n")
    (home / "bin/java").chmod(0o755)
    return home


def install_hadoop(home: Path, release: str) -> Distribution:
    common = home / "share/hadoop/common"
    common.mkdir(parents=True)
    for suffix in ("", "-tests"):
        (common / f"hadoop-common-{release}{suffix}.jar").touch()
    return Distribution(home)


@pytest.mark.parametrize(("release", "chosen"), [("3.5.0", "path"), ("3.4.2", "system/b"), ("2.10.2", "system/b")])
def test_only_an_earlier_release_leaves_the_default_java(tmp_path, release, chosen):
    for home, version in {"path": "25.0.3", "system/a": "1.8.0_452", "system/b": "17.0.15", "system/c": "23"}.items():
        install_java(tmp_path / home, version)
    assert java.find_java_home(install_hadoop(tmp_path, release)) == tmp_path / chosen


@pytest.mark.parametrize(("release", "chosen"), [("2.10.2", "home"), ("3.5.0", "path")])
def test_java_home_comes_first_if_it_suits(tmp_path, monkeypatch, release, chosen):
    monkeypatch.setenv("JAVA_HOME", str(install_java(tmp_path / "home", "1.8.0_452")))
    install_java(tmp_path / "path", "21.0.7")
    assert java.find_java_home(install_hadoop(tmp_path, release)) == tmp_path / chosen


def test_without_a_suitable_java_the_package_is_named(tmp_path):
    install_java(tmp_path / "path", "25.0.3")
    with pytest.raises(ClusterError, match=r"Hadoop 2\.10\.2 needs Java 8 to 22.*install openjdk-\d+-jre-headless"):
        java.find_java_home(install_hadoop(tmp_path, "2.10.2"))
