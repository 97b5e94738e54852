"""Programs and jars that only some tests need. Each is fetched once, into Kavosh's cache."""

import io
import os
import platform
import shutil
import subprocess
import tarfile
from urllib.request import urlopen

from filelock import FileLock

from kavosh.common import machine

CACHE = machine.cache_folder() / "tests"
CONDA_PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}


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
    def fetch(folder):
        url = f"https://conda.anaconda.org/conda-forge/{CONDA_PLATFORMS[platform.machine()]}/micromamba-2.3.3-0.tar.bz2"
        with urlopen(url) as response, tarfile.open(fileobj=io.BytesIO(response.read())) as archive:
            archive.extract("bin/micromamba", folder, filter="data")

    return shutil.which("micromamba") or once("micromamba", fetch) / "bin/micromamba"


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
