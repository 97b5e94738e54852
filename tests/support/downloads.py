"""Programs and jars that only some tests need. Each is fetched once, into Kavosh's cache."""

import os
import shutil
import subprocess

from filelock import FileLock

from kavosh.common import machine

CACHE = machine.cache_folder() / "tests"


def once(name, make):
    """The folder that `make` fills."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not (done := CACHE / f"{name}.done").exists():
            shutil.rmtree(CACHE / name, ignore_errors=True)
            make(CACHE / name)
            done.touch()
    return CACHE / name


def call(*command, **settings):
    ran = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **settings)
    assert ran.returncode == 0, ran.stdout[-3000:] + ran.stderr[-3000:]
    return ran.stdout


def micromamba():
    program = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    assert program, "This test needs micromamba, mamba or conda, to install from conda-forge."
    return program


def conda_environment(folder, *packages):
    environment = {"MAMBA_ROOT_PREFIX": str(CACHE / "mamba")} | dict(os.environ)
    call(
        micromamba(),
        "create",
        "-yq",
        "-p",
        folder,
        "--override-channels",
        "-c",
        "conda-forge",
        *packages,
        env=environment,
    )


def seaweedfs():
    return once("seaweedfs-4", lambda folder: conda_environment(folder, "seaweedfs=4.18")) / "bin/weed"


def jars(*artifacts):
    def fetch(folder):
        for artifact in artifacts:
            call(
                "mvn",
                "--batch-mode",
                "dependency:copy",
                f"-Dartifact={artifact}",
                f"-DoutputDirectory={folder}",
                cwd=CACHE,
            )

    return sorted(once(artifacts[0].replace(":", "-"), fetch).glob("*.jar"))
