"""A private cluster's Kerberos realm: its KDC, its principals, and the settings that make Hadoop demand them."""

import secrets
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .accounts import ANALYST, SUPERUSER
from .errors import ClusterError, require

PROGRAMS = ("krb5kdc", "kdb5_util", "kadmin.local", "kinit")
KDC_PORT = 8888  # Kerberos's own port would need privileges.

_REALM = "KAVOSH.TEST"
_TICKET_LIFE = "365d"  # Nothing renews the tickets of a cluster that is left up.
# The start of each daemon's settings, and the name of its service.
_SERVICES = {
    "dfs.namenode": "nn",
    "dfs.datanode": "dn",
    "yarn.resourcemanager": "rm",
    "yarn.nodemanager": "nm",
    "mapreduce.jobhistory": "jhs",
}
# Streaming puts a job's settings in each task's environment. So they name the keytab by a Java property that
# only the daemons have.
_KEYTAB_PROPERTY = "daemon.keytab"
_KEYTAB = f"${{{_KEYTAB_PROPERTY}}}"


@dataclass(frozen=True)
class Realm:
    """Everything is kept in `folder`, and every service runs on `host`."""

    folder: Path
    host: str

    @property
    def client_settings(self) -> Path:
        return self.folder / "krb5.conf"

    @property
    def java_option(self) -> str:
        """Java ignores KRB5_CONFIG."""
        return f"-Djava.security.krb5.conf={self.client_settings}"

    @property
    def daemon_options(self) -> list[str]:
        return [f"-D{_KEYTAB_PROPERTY}={self._keytab('services')}"]

    @property
    def kdc_environment(self) -> dict[str, str]:
        return {"KRB5_CONFIG": str(self.client_settings), "KRB5_KDC_PROFILE": str(self.folder / "kdc.conf")}

    def environment_of(self, user: str) -> dict[str, str]:
        """The variables that give a command the user's ticket."""
        return {"KRB5_CONFIG": str(self.client_settings), "KRB5CCNAME": f"FILE:{self.folder}/{user}.ccache"}

    def create(self) -> None:
        """Write the settings, the KDC's database and the keytabs. Every key is random."""
        self.folder.mkdir(mode=0o700)
        self.client_settings.write_text(self._client_profile())
        Path(self.kdc_environment["KRB5_KDC_PROFILE"]).write_text(self._kdc_profile())
        _run(["kdb5_util", "create", "-s"], self.kdc_environment, typed=f"{secrets.token_hex(32)}\n" * 2)
        services = [self._principal(service) for service in (*_SERVICES.values(), "HTTP")]
        for name, principals in {"services": services, SUPERUSER: [SUPERUSER], ANALYST: [ANALYST]}.items():
            for principal in principals:
                _run(["kadmin.local", "addprinc", "-randkey", principal], self.kdc_environment)
            _run(["kadmin.local", "ktadd", "-k", str(self._keytab(name)), *principals], self.kdc_environment)

    def issue_tickets(self) -> None:
        """Sign both users in. The KDC must be running."""
        for user in (SUPERUSER, ANALYST):
            _run(["kinit", "-k", "-t", str(self._keytab(user)), user], self.environment_of(user))

    def hadoop_settings(self) -> dict[str, dict[str, str]]:
        """What to add to each of Hadoop's configuration files."""
        rules = " ".join(f"RULE:[2:$1@$0]({service}@{_REALM})s/.*/{SUPERUSER}/" for service in _SERVICES.values())
        return {
            "core-site.xml": {
                "hadoop.security.authentication": "kerberos",
                "hadoop.security.authorization": "true",
                "hadoop.security.auth_to_local": f"{rules} DEFAULT",
            },
            "hdfs-site.xml": {
                **self._login("dfs.namenode", "kerberos.principal", "keytab.file"),
                **self._login("dfs.datanode", "kerberos.principal", "keytab.file"),
                "dfs.web.authentication.kerberos.principal": self._principal("HTTP"),
                "dfs.web.authentication.kerberos.keytab": _KEYTAB,
                "dfs.block.access.token.enable": "true",
                # A DataNode on unprivileged ports proves itself by SASL. The second setting spares it HTTPS.
                "dfs.data.transfer.protection": "authentication",
                "ignore.secure.ports.for.testing": "true",
            },
            "yarn-site.xml": self._login("yarn.resourcemanager") | self._login("yarn.nodemanager"),
            "mapred-site.xml": {
                **self._login("mapreduce.jobhistory"),
            },
        }

    def _login(self, daemon: str, principal: str = "principal", keytab: str = "keytab") -> dict[str, str]:
        return {f"{daemon}.{principal}": self._principal(_SERVICES[daemon]), f"{daemon}.{keytab}": _KEYTAB}

    def _principal(self, service: str) -> str:
        return f"{service}/{self.host}@{_REALM}"

    def _keytab(self, name: str) -> Path:
        return self.folder / f"{name}.keytab"

    def _client_profile(self) -> str:
        return f"""\
[libdefaults]
default_realm = {_REALM}
ticket_lifetime = {_TICKET_LIFE}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
udp_preference_limit = 1

[realms]
{_REALM} = {{
  kdc = {self.host}:{KDC_PORT}
}}
"""

    def _kdc_profile(self) -> str:
        return f"""\
[kdcdefaults]
kdc_listen = 127.0.0.1:{KDC_PORT}
kdc_tcp_listen = 127.0.0.1:{KDC_PORT}

[realms]
{_REALM} = {{
  database_name = {self.folder}/principals
  key_stash_file = {self.folder}/master-key
  max_life = {_TICKET_LIFE}
}}

[logging]
default = STDERR
"""


def _run(command: list[str], environment: dict[str, str], typed: str = "") -> None:
    program, *arguments = command
    result = subprocess.run(
        [require(program), *arguments], env=environment, input=typed, capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        raise ClusterError(f"{program} failed: {result.stderr.strip()}")
