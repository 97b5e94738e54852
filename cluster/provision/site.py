"""The hosts of a cluster, with their sizes and their roles in the Kavosh method."""

import re
from dataclasses import dataclass
from pathlib import Path

from .errors import ClusterError

ROLES = ("mapper", "reducer", "rule")

_DEFAULT_NODE_MEMORY_MB = 8192  # What a NodeManager offers unless told otherwise.
_LEAST_NODE_MEMORY_MB = 2048 + 1024  # YARN's default containers for an application master and a task.

_HOST_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]*")
_SIZE = re.compile(r"(?P<cores>[1-9]\d*) (?P<amount>\d+)(?P<unit>[mg])b?", re.IGNORECASE)


@dataclass(frozen=True)
class Worker:
    """A host that stores blocks and runs tasks. Its cores and memory are what YARN may hand out."""

    name: str
    role: str | None
    cores: int
    memory_mb: int


@dataclass(frozen=True)
class Site:
    """A master, which runs the NameNode, the ResourceManager and the history server, and its workers."""

    master: str
    workers: tuple[Worker, ...]

    @property
    def hosts(self) -> list[str]:
        return list(dict.fromkeys([self.master, *(worker.name for worker in self.workers)]))

    @property
    def roles(self) -> list[str]:
        """The roles that at least one worker has."""
        return [role for role in ROLES if any(worker.role == role for worker in self.workers)]

    def memory_mb(self, role: str) -> int:
        return sum(worker.memory_mb for worker in self.workers if worker.role == role)


def single_node_site(cores: int) -> Site:
    """One host that does everything."""
    return Site("localhost", (Worker("localhost", None, cores, _DEFAULT_NODE_MEMORY_MB),))


def simulated_site(worker_count: int) -> Site:
    """A master and workers that take the roles in turn."""
    workers = (
        Worker(f"worker{index + 1}", ROLES[index % len(ROLES)], cores=2, memory_mb=_DEFAULT_NODE_MEMORY_MB)
        for index in range(worker_count)
    )
    return Site("master", tuple(workers))


def read_site(host_list: Path) -> Site:
    """Read one `HOST master` line and a `HOST ROLE CORES MEMORY` line for each worker."""
    masters: list[str] = []
    workers: dict[str, Worker] = {}
    for number, line in enumerate(host_list.read_text(errors="replace").splitlines(), start=1):
        if not (fields := line.partition("#")[0].split()):
            continue
        name, *description = fields
        try:
            if not _HOST_NAME.fullmatch(name):
                raise ValueError(f"{name!r} is not a host name; use letters, digits, dots and hyphens")
            if description == ["master"]:
                masters.append(name)
            elif name in workers:
                raise ValueError(f"{name} is already a worker; YARN allows a host one role")
            else:
                workers[name] = _parse_worker(name, description)
        except ValueError as error:
            raise ClusterError(f"{host_list}, line {number}: {error}.") from None
    if len(masters) != 1 or not workers:
        raise ClusterError(f"{host_list} must have exactly one `HOST master` line and at least one worker.")
    return Site(masters[0], tuple(workers.values()))


def _parse_worker(name: str, description: list[str]) -> Worker:
    size = _SIZE.fullmatch(" ".join(description[1:]))
    if size is None:
        raise ValueError("expected `HOST master` or `HOST ROLE CORES MEMORY`, such as `node1 mapper 8 28g`")
    role = description[0]
    if role not in ROLES:
        raise ValueError(f"{role!r} is not a worker's role; choose from {', '.join(ROLES)}")
    memory_mb = int(size["amount"]) * (1024 if size["unit"].lower() == "g" else 1)
    if memory_mb < _LEAST_NODE_MEMORY_MB:
        raise ValueError(f"give {name} at least {_LEAST_NODE_MEMORY_MB}m, enough for a task and an application master")
    return Worker(name, role, int(size["cores"]), memory_mb)
