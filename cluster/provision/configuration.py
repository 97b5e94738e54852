"""Turn a site into Hadoop's configuration files. Real and private clusters share this.

The sizes of containers and heaps are left at Apache's defaults, so that a job meets what it would on a stock site.
"""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from . import accounts
from .distribution import Distribution
from .java import COMPATIBILITY_OPTIONS, QUICK_START_OPTIONS
from .kerberos import Realm
from .site import Site

Properties = dict[str, str | int | float | bool]

NAMENODE_WEB_PORT = 9870
RESOURCE_MANAGER_WEB_PORT = 8088
HISTORY_PORT = 10020

_TASK_VARIABLES = ("JAVA_HOME", "HADOOP_CONF_DIR", "HADOOP_HOME", "KRB5_CONFIG", "LANG", "TZ")


@dataclass(frozen=True)
class Configuration:
    """The settings of a site whose hosts all keep Hadoop and its data at the same paths."""

    site: Site
    distribution: Distribution
    data_dir: Path
    private: bool = False
    realm: Realm | None = None
    native_libraries: Path | None = None  # Where Hadoop's scripts would not find them.

    @property
    def java_options(self) -> list[str]:
        """What every JVM of the cluster gets."""
        options = [*COMPATIBILITY_OPTIONS, *(QUICK_START_OPTIONS if self.private else ())]
        options += [f"-Djava.library.path={self.native_libraries}"] if self.native_libraries else []
        return [*options, self.realm.java_option] if self.realm else options

    @property
    def classpath(self) -> list[str]:
        """Classes that come with the native libraries take the place of Hadoop's."""
        jars = self.distribution.classpath
        return [str(self.native_libraries), *jars] if self.native_libraries else jars

    def write(self, folder: Path) -> None:
        """Write a HADOOP_CONF_DIR for each host, as `folder/HOST`. Clients use the master's."""
        worker_names = "".join(f"{worker.name}\n" for worker in self.site.workers)
        security = self.realm.hadoop_settings() if self.realm else {}
        for host in self.site.hosts:
            host_folder = folder / host
            host_folder.mkdir(parents=True, exist_ok=True)
            files = {
                "core-site.xml": self._core(),
                "hdfs-site.xml": self._hdfs(),
                "yarn-site.xml": self._yarn() | self._node_manager(host),
                "mapred-site.xml": self._mapreduce(),
                "capacity-scheduler.xml": self._scheduler(),
            }
            for name, properties in files.items():
                _write_xml(host_folder / name, {**properties, **security.get(name, {})})
            for name in ("workers", "slaves"):  # Hadoop 3's name for the list, and Hadoop 2's.
                (host_folder / name).write_text(worker_names)

    def role_commands(self) -> list[list[str]]:
        """The commands that tell a running ResourceManager each worker's role."""
        if not self.site.roles:
            return []
        # A label that is not exclusive lends its idle nodes to tasks that ask for no role.
        labels = ",".join(f"{role}(exclusive=false)" for role in self.site.roles)
        assignments = " ".join(f"{worker.name}={worker.role}" for worker in self.site.workers)
        return [
            ["yarn", "rmadmin", "-addToClusterNodeLabels", labels],
            ["yarn", "rmadmin", "-replaceLabelsOnNode", assignments],
        ]

    @property
    def _heartbeat_ms(self) -> int:
        # Every container waits for a few heartbeats, but the master must keep up with all of them.
        return min(max(100, 10 * len(self.site.workers)), 1000)

    @property
    def _replication(self) -> int:
        return min(3, len(self.site.workers))

    @property
    def _container_classpath(self) -> str:
        return ",".join(["$HADOOP_CONF_DIR", *self.classpath])

    def _core(self) -> Properties:
        properties: Properties = {
            "fs.defaultFS": f"hdfs://{self.site.master}:8020",
            "hadoop.tmp.dir": str(self.data_dir),
            # The usual ten seconds of patience in finer steps, so daemons find each other sooner.
            "ipc.client.connect.retry.interval": 100,
            "ipc.client.connect.max.retries": 100,
        }
        if self.private:
            properties["hadoop.user.group.static.mapping.overrides"] = accounts.GROUPS
        return properties

    def _hdfs(self) -> Properties:
        return {
            "dfs.namenode.http-address": f"{self.site.master}:{NAMENODE_WEB_PORT}",
            "dfs.replication": self._replication,
            # Closing a file otherwise sleeps 400 ms whenever it outruns the DataNode's report.
            "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 25,
            "dfs.client.block.write.locateFollowingBlock.retries": 10,
        }

    def _yarn(self) -> Properties:
        master, workers = self.site.master, self.site.workers
        return {
            "yarn.resourcemanager.hostname": master,
            "yarn.resourcemanager.webapp.address": f"{master}:{RESOURCE_MANAGER_WEB_PORT}",
            "yarn.resourcemanager.connect.retry-interval.ms": 1000,
            "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": self._heartbeat_ms,
            "yarn.application.classpath": self._container_classpath,
            "yarn.scheduler.maximum-allocation-mb": max(worker.memory_mb for worker in workers),
            "yarn.scheduler.maximum-allocation-vcores": max(worker.cores for worker in workers),
            "yarn.log-aggregation-enable": True,
            "yarn.node-labels.enabled": bool(self.site.roles),
            "yarn.node-labels.fs-store.root-dir": f"file://{self.data_dir}/node-labels",
        }

    def _node_manager(self, host: str) -> Properties:
        worker = next((worker for worker in self.site.workers if worker.name == host), None)
        if worker is None:
            return {}
        return {
            "yarn.nodemanager.hostname": worker.name,
            "yarn.nodemanager.resource.cpu-vcores": worker.cores,
            "yarn.nodemanager.resource.memory-mb": worker.memory_mb,
            "yarn.nodemanager.aux-services": "mapreduce_shuffle",
            "yarn.nodemanager.env-whitelist": ",".join(_TASK_VARIABLES),
            # A whitelisted variable is only a default, and the container's bash has a PATH of its own.
            "yarn.nodemanager.admin-env": "MALLOC_ARENA_MAX=$MALLOC_ARENA_MAX,PATH=$PATH",
            "yarn.nodemanager.log-dirs": f"{self.data_dir}/container-logs",
            # Java alone reserves more address space than a default container may. A real site is better off
            # without the check, but a private cluster is there to show what Apache's default does to a job.
            "yarn.nodemanager.vmem-check-enabled": self.private,
            # Otherwise Hadoop 3 leaves both memory checks to cgroups, even where there are none.
            "yarn.nodemanager.resource.memory.enforced": False,
            "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 99,
        }

    def _mapreduce(self) -> Properties:
        # On Java 25, the threads of Hadoop 3.5's pools forget the job's user and act as the process's own, so the
        # two must be the same. The container's shell fills in the name.
        java_options = " ".join([*self.java_options, "-DHADOOP_USER_NAME=$USER"])
        properties: Properties = {
            "mapreduce.framework.name": "yarn",
            "mapreduce.application.classpath": self._container_classpath,
            "mapreduce.jobhistory.address": f"{self.site.master}:{HISTORY_PORT}",
            "mapreduce.jobhistory.webapp.address": f"{self.site.master}:19888",
            "mapreduce.client.submit.file.replication": self._replication,
            "mapreduce.client.completion.pollinterval": self._heartbeat_ms,
            "mapreduce.client.progressmonitor.pollinterval": 2 * self._heartbeat_ms,
            "yarn.app.mapreduce.am.admin-command-opts": java_options,
            "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": self._heartbeat_ms,
        }
        for phase in ("map", "reduce"):
            # The administrator's options survive when a job chooses its own heap.
            properties[f"mapreduce.admin.{phase}.child.java.opts"] = java_options
        if self.site.roles:
            # YARN lends labelled nodes to tasks but never to an application master, so that needs a role.
            roomiest = max(self.site.roles, key=self.site.memory_mb)
            properties["mapreduce.job.am.node-label-expression"] = roomiest
        return properties

    def _scheduler(self) -> Properties:
        settings: Properties = {
            "root.queues": "default",
            "root.default.capacity": 100,
            # An application master lingers for five seconds after its job, and must not hold up the next one.
            "maximum-am-resource-percent": 0.5,
            # One container per heartbeat deals tasks round the nodes instead of filling the first.
            "per-node-heartbeat.multiple-assignments-enabled": False,
            "node-locality-delay": len(self.site.workers) - self._replication,
        }
        if self.site.roles:
            settings["root.default.accessible-node-labels"] = ",".join(self.site.roles)
        for role in self.site.roles:
            settings[f"root.accessible-node-labels.{role}.capacity"] = 100
            settings[f"root.default.accessible-node-labels.{role}.capacity"] = 100
        return {f"yarn.scheduler.capacity.{name}": value for name, value in settings.items()}


def _write_xml(path: Path, properties: Properties) -> None:
    root = ElementTree.Element("configuration")
    for name, value in properties.items():
        element = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(element, "name").text = name
        ElementTree.SubElement(element, "value").text = str(value).lower() if isinstance(value, bool) else str(value)
    ElementTree.indent(root)
    path.write_bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True) + b"\n")
