"""What this machine, or this container, lets us use."""

import os
from pathlib import Path

CONTAINER_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def memory_budget() -> int:
    """Three quarters of the memory there is, in bytes."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for path in map(Path, CONTAINER_MEMORY_LIMITS):
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            limits.append(int(limit))
    return min(limits) * 3 // 4


def cache_folder() -> Path:
    """Where compiled kernels and task environments are kept."""
    import platformdirs

    return Path(os.environ.get("KAVOSH_CACHE") or platformdirs.user_cache_dir("kavosh"))
