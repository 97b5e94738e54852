"""The private network: a bridge in the master's namespace, a link to each worker, and no way out."""

import socket
import subprocess
from pathlib import Path

from . import linux
from .errors import require
from .site import Site

MAX_WORKERS = 253  # What fits in the subnet beside the master.

_BRIDGE = "bridge0"
_LINK = "eth0"


def set_up_master(site: Site, hosts_file: Path) -> None:
    """Name this host, make every host's name resolve, and build the bridge if there are others."""
    socket.sethostname(site.master)
    _ip("link set lo up")
    lines = ["127.0.0.1 localhost\n"]
    if len(site.hosts) > 1:
        lines += [f"{_address(site, host)} {host}\n" for host in site.hosts]
        _ip(f"link add {_BRIDGE} type bridge")
        _raise_interface(_BRIDGE, _address(site, site.master))
    hosts_file.write_text("".join(lines))
    linux.bind(hosts_file, Path("/etc/hosts"))


def plug_in(worker: str, pid: int) -> None:
    """Run a link from the bridge into the network namespace of a process."""
    _ip(f"link add {worker} type veth peer name {_LINK} netns {pid}")
    _ip(f"link set {worker} master {_BRIDGE} up")


def set_up_worker(site: Site, worker: str) -> None:
    """Name this host and give an address to the link that `plug_in` left here."""
    socket.sethostname(worker)
    _ip("link set lo up")
    _raise_interface(_LINK, _address(site, worker))


def _address(site: Site, host: str) -> str:
    return f"10.213.0.{site.hosts.index(host) + 1}"


def _raise_interface(interface: str, address: str) -> None:
    _ip(f"address add {address}/24 dev {interface}")
    _ip(f"link set {interface} up")


def _ip(arguments: str) -> None:
    subprocess.run([require("ip"), *arguments.split()], check=True)
