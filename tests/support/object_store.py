"""A real S3-compatible server on loopback, with keys and a user who may only read."""

import json
import secrets
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from downloads import seaweedfs

# For a new process, which may be inside a private cluster.
MAKE_BUCKET = """
import os, time
from pyarrow import fs
store = fs.S3FileSystem(
    endpoint_override=os.environ["AWS_ENDPOINT_URL"], region="us-east-1", allow_bucket_creation=True,
    access_key="writer", secret_key=os.environ["AWS_SECRET_ACCESS_KEY"],
)
for attempt in range(300):
    try:
        store.create_dir("shop")
        with store.open_output_stream("shop/_ready") as file:
            file.write(b"yes")
        break
    except OSError as error:
        failure = error
        time.sleep(0.2)
else:
    raise failure
"""


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def s3_up(folder, inside=()):
    """Yields the variables for the bucket `shop`. `inside` starts a command where the server is to run."""
    secret, parts = (
        secrets.token_hex(12),
        [f"{name}.port{kind}" for name in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")],
    )
    users = [
        {"name": name, "credentials": [{"accessKey": name, "secretKey": secret}], "actions": actions}
        for name, actions in (("writer", ["Admin", "Read", "List", "Write"]), ("reader", ["Read", "List"]))
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": users}))
    ports = dict(zip(parts, free_ports(len(parts)), strict=True))
    command = [
        seaweedfs(),
        f"-logdir={folder}",
        "server",
        f"-dir={folder}",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-s3",
    ]
    command += [
        f"-s3.config={folder}/s3.json",
        "-s3.port.iceberg=0",
        "-master.telemetry=false",
        "-volume.minFreeSpace=0",
    ]
    command += [
        "-master.volumeSizeLimitMB=64",
        "-volume.max=40",
        "-master.electionTimeout=300ms",
        "-master.heartbeatInterval=100ms",
    ]
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "writer",
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
    with subprocess.Popen(
        [*inside, *command, *(f"-{name}={port}" for name, port in ports.items())], **quietly
    ) as server:
        try:
            subprocess.run([*inside, *with_variables(variables), sys.executable, "-c", MAKE_BUCKET], check=True)
            yield variables
        finally:
            server.terminate() if inside else server.kill()


def with_variables(variables):
    return ["env", *(f"{name}={value}" for name, value in variables.items())]
