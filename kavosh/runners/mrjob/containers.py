"""A task's container holds a JVM and our Python, and YARN counts their memory and their address space together.

Left to itself, Hadoop gives the JVM 80% of the container, and that reserves more address space than YARN allows.
"""

import math
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

lazy import psutil

MB = 2**20
# Hadoop's own, and what we ask for where the site has no more.
STOCK_MB, WANTED_MB, STOCK_MOST_MB, STOCK_ADDRESS_RATIO = 1024, 2048, 8192, 2.1
# The JVM only moves lines. Beside its heap it has its classes and its code, and Python has its libraries.
HEAP_MB, SORT_MB, BESIDE_HEAP_MB, LIBRARIES_MB = 200, 64, 150, 250
# An application master keeps a record of each task, and runs those of a small job itself.
MASTER_HEAP_MB, TASKS_PER_MASTER_MB = 400, 20
# Threads and allocators map more as they go.
SPARE_ADDRESSES_MB, LEAST_BUDGET_MB = 300, 64
# The first lets any Java skip those that it does not know. With one processor, it starts few threads.
JVM_OPTIONS = (
    "-XX:+IgnoreUnrecognizedVMOptions -XX:CompressedClassSpaceSize=96m -XX:ReservedCodeCacheSize=48m "
    "-XX:ActiveProcessorCount=1 -XX:TieredStopAtLevel=1"
)
HEAP = re.compile(r"-Xm([xs])(\d+)([kmg]?)", re.IGNORECASE)
# Each thread of a library reserves a stack and an arena, and Arrow's own allocator a gigabyte.
LEAN_LIBRARIES = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
LEAN_LIBRARIES |= {"ARROW_IO_THREADS": "1", "TOKIO_WORKER_THREADS": "1"}
# One arena, which keeps the last block's memory for the next. Fresh pages would cost more than the work on them.
ALLOCATOR = ("MALLOC_ARENA_MAX=1", f"MALLOC_MMAP_THRESHOLD_={16 * MB}", f"MALLOC_TRIM_THRESHOLD_={64 * MB}")


def keep_libraries_lean() -> None:
    """In a container, before they are imported."""
    if "CONTAINER_ID" in os.environ:
        os.environ.update(LEAN_LIBRARIES | dict(os.environ))


def megabytes_for(side: str, site: Mapping[str, str], given: Mapping[str, Any], memory: int | None) -> int:
    """`given` are the user's own settings, and `memory` is --memory."""
    if (own := int(given.get(f"mapreduce.{side}.memory.mb", -1))) > 0:
        return own
    wanted = max(WANTED_MB, math.ceil((memory or 0) / MB) + HEAP_MB + BESIDE_HEAP_MB + LIBRARIES_MB)
    most = int(site.get("yarn.scheduler.maximum-allocation-mb", STOCK_MOST_MB))
    return min(max(wanted, int(site.get(f"mapreduce.{side}.memory.mb", -1))), most)


def expected_budget(site: Mapping[str, str], given: Mapping[str, Any], memory: int | None) -> int:
    """A rule node's, in bytes."""
    free = megabytes_for("reduce", site, given, memory) - HEAP_MB - BESIDE_HEAP_MB - LIBRARIES_MB
    return memory or max(free, LEAST_BUDGET_MB) * MB


def settings_for(site: Mapping[str, str], given: Mapping[str, Any], memory: int | None, tasks: int) -> dict[str, str]:
    """The site's options for Java stay, but for its heap. The user's come last, so they win."""

    def java_options(heap: int, *names: str) -> str:
        sites, own = (next(filter(None, map(each.get, names)), "") for each in (site, given))
        return " ".join(f"{HEAP.sub('', sites)} {JVM_OPTIONS} -Xmx{heap}m {own}".split())

    settings, sizes = {}, [megabytes_for(side, site, given, memory) for side in ("map", "reduce")]
    for side, size in zip(("map", "reduce"), sizes, strict=True):
        settings[f"mapreduce.{side}.memory.mb"] = str(size)
        settings[f"mapreduce.{side}.java.opts"] = java_options(
            HEAP_MB, f"mapreduce.{side}.java.opts", "mapred.child.java.opts"
        )
    heap, name = MASTER_HEAP_MB + tasks // TASKS_PER_MASTER_MB, "yarn.app.mapreduce.am"
    settings[f"{name}.command-opts"] = java_options(heap, f"{name}.command-opts")
    settings[f"{name}.resource.mb"] = str(given.get(f"{name}.resource.mb") or max(*sizes, heap + 2 * BESIDE_HEAP_MB))
    return settings | {"mapreduce.task.io.sort.mb": str(given.get("mapreduce.task.io.sort.mb", SORT_MB))}


def heap_in(options: str) -> float | None:
    """In MB. Java obeys the last."""
    found = [
        int(size) * 1024.0 ** ("_kmg".index(unit.lower() or "_") - 2)
        for kind, size, unit in HEAP.findall(options)
        if kind == "x"
    ]
    return found[-1] if found else None


def own_budget(setting: Callable[..., Any], side: str) -> int | None:
    """What this task may use, in bytes, by its job's settings. Outside a container, there is no limit of this kind."""
    if not setting("CONTAINER_ID"):
        return None
    is_in_master = setting("mapreduce.task.uberized") == "true"
    size = int(setting("yarn.app.mapreduce.am.resource.mb" if is_in_master else f"mapreduce.{side}.memory.mb", -1))
    size, python = size if size > 0 else STOCK_MB, psutil.Process()
    java = next((each for each in python.parents() if each.name() == "java"), python)
    # A heap that was left to Hadoop's share is far more than streaming ever touches.
    heap = min(heap_in(" ".join(java.cmdline())) or HEAP_MB, size / 2)
    free = size - heap - BESIDE_HEAP_MB - LIBRARIES_MB
    if setting("yarn.nodemanager.vmem-check-enabled", "true") == "true":
        mapped = sum(each.memory_info().vms for each in {java, python}) / MB
        allowed = size * float(setting("yarn.nodemanager.vmem-pmem-ratio", STOCK_ADDRESS_RATIO))
        free = min(free, allowed - mapped - SPARE_ADDRESSES_MB)
    return int(max(free, LEAST_BUDGET_MB) * MB)
