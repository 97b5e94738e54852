"""What this machine, or this container, lets us use."""

import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

lazy import platformdirs
lazy import psutil

OWN_CGROUPS, CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *cpu_quotas()])


def memory_budget() -> int:
    """Three quarters of the memory there is, in bytes."""
    return min([psutil.virtual_memory().total, *memory_limits()]) * 3 // 4


def cgroup_folders() -> Iterator[Path]:
    """This process's control groups, in version 1 or 2, and all those above them, whose limits bind it too."""
    for line in words_in(OWN_CGROUPS):
        controllers, _, group = line.partition(":")[2].partition(":")
        for level in (PurePosixPath(group), *PurePosixPath(group).parents):
            yield CGROUP_ROOT / controllers / str(level).lstrip("/")


def words_in(*paths: Path) -> list[str]:
    return [word for path in paths if os.access(path, os.R_OK) for word in path.read_text().split()]


@functools.cache
def cpu_quotas() -> list[int]:
    """In cores. No limit is written as max, or as -1."""
    names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    limits = (words_in(*(folder / name for name in names)) for folder in cgroup_folders())
    return [math.ceil(int(limit[0]) / int(limit[1])) for limit in limits if limit and limit[0].isdigit()]


@functools.cache
def memory_limits() -> list[int]:
    paths = (folder / name for folder in cgroup_folders() for name in ("memory.max", "memory.limit_in_bytes"))
    return [int(limit) for limit in words_in(*paths) if limit.isdigit()]


def cache_folder() -> Path:
    """Where compiled kernels and task environments are kept."""
    return Path(os.environ.get("KAVOSH_CACHE") or platformdirs.user_cache_dir("kavosh"))
