"""Provision Hadoop, PostgreSQL and Redis with nothing but the standard library.

`site` and `configuration` describe a cluster, real or private. `lifecycle` starts a private one as a
`master` process in fresh Linux namespaces, and `command` runs programs inside it. Linux ends a PID namespace
together with its first process, so stopping the master stops everything that ever ran in the cluster.
"""

import sys

if sys.version_info < (3, 15):  # noqa: UP036 - No installer checks a script that runs from the checkout.
    sys.exit(f"This needs Python 3.15 or later, and {sys.executable} is {sys.version.split()[0]}.")
