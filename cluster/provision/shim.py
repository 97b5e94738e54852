"""The `hadoop`, `hdfs`, `mapred` and `yarn` commands of a private cluster.

Each command is a copy of this file that ends in a call to `launch`. It runs before every Hadoop call, and on
workers that cannot see this package, so it imports next to nothing.
"""

import os
import sys

_FILE_SHELL = "org.apache.hadoop.fs.FsShell"
_JOB_CLIENT = "org.apache.hadoop.mapred.JobClient"
_YARN_CLI = "org.apache.hadoop.yarn.client.cli"
_COMMON = {
    "classpath": "org.apache.hadoop.util.Classpath",
    "version": "org.apache.hadoop.util.VersionInfo",
}
MAIN_CLASSES = {
    "hadoop": {**_COMMON, "fs": _FILE_SHELL, "jar": "org.apache.hadoop.util.RunJar", "job": _JOB_CLIENT},
    "hdfs": {
        **_COMMON,
        "dfs": _FILE_SHELL,
        "dfsadmin": "org.apache.hadoop.hdfs.tools.DFSAdmin",
        "getconf": "org.apache.hadoop.hdfs.tools.GetConf",
    },
    "mapred": {**_COMMON, "job": _JOB_CLIENT},
    "yarn": {
        **_COMMON,
        "application": f"{_YARN_CLI}.ApplicationCLI application",
        "applicationattempt": f"{_YARN_CLI}.ApplicationCLI applicationattempt",
        "container": f"{_YARN_CLI}.ApplicationCLI container",
        "logs": f"{_YARN_CLI}.LogsCLI",
        "node": f"{_YARN_CLI}.NodeCLI",
        "rmadmin": f"{_YARN_CLI}.RMAdminCLI",
    },
}


def launch(program: str, java: list[str], jars: list[str], default_conf_dir: str) -> None:
    """Replace this process with the JVM that runs the subcommand on the command line."""
    subcommand, *arguments = sys.argv[1:] or [""]
    if subcommand not in MAIN_CLASSES[program]:
        sys.exit(f"usage: {program} {'|'.join(sorted(MAIN_CLASSES[program]))} [ARGUMENT ...]")

    entries = [os.getenv("HADOOP_CONF_DIR") or default_conf_dir, *jars, os.getenv("HADOOP_CLASSPATH")]
    classpath = os.pathsep.join(filter(None, entries))
    if subcommand == "classpath" and not arguments:
        print(classpath)
        return
    options = f"{os.getenv('HADOOP_OPTS', '')} {os.getenv('HADOOP_CLIENT_OPTS', '')}".split()
    main_class = MAIN_CLASSES[program][subcommand].split()
    os.execv(java[0], [*java, *options, "-cp", classpath, *main_class, *arguments])
