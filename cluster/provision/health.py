"""Ask the master's daemons how they are. This works only from inside the cluster's network."""

import json
import socket
from http.client import HTTPConnection, HTTPException

from .configuration import HISTORY_PORT, NAMENODE_WEB_PORT, RESOURCE_MANAGER_WEB_PORT
from .kerberos import KDC_PORT
from .site import Site

_TIMEOUT_SECONDS = 10


def live_data_nodes(site: Site) -> int:
    return _metric(site, NAMENODE_WEB_PORT, "service=NameNode,name=FSNamesystemState", "NumLiveDataNodes")


def live_node_managers(site: Site) -> int:
    return _metric(site, RESOURCE_MANAGER_WEB_PORT, "service=ResourceManager,name=ClusterMetrics", "NumActiveNMs")


def history_is_served(site: Site) -> bool:
    return _is_listening(site, HISTORY_PORT)


def kdc_is_served(site: Site) -> bool:
    return _is_listening(site, KDC_PORT)


def _is_listening(site: Site, port: int) -> bool:
    try:
        socket.create_connection((site.master, port), _TIMEOUT_SECONDS).close()
    except OSError:
        return False
    return True


def _metric(site: Site, port: int, bean: str, name: str) -> int:
    """Read a count from a daemon, taking no answer for zero."""
    connection = HTTPConnection(site.master, port, timeout=_TIMEOUT_SECONDS)
    try:
        connection.request("GET", f"/jmx?qry=Hadoop:{bean}")
        return int(json.load(connection.getresponse())["beans"][0][name])
    except OSError, HTTPException, ValueError, LookupError:
        return 0
    finally:
        connection.close()
