"""SeaweedFS's S3 gateway, on loopback, with its telemetry off."""

import json
from contextlib import contextmanager, suppress
from signal import SIGKILL

from botocore.exceptions import ClientError

from tests.support.outside_servers import answers, plain_environment
from tests.support.servers import running
from tests.support.waiting import eventually, free_port
from zapcore.errors import Unavailable
from zapcore.launcher import conda
from zapcore.launcher.processes import Program
from zapcore.runtime.objectstore import ObjectStore

BUCKET, ACCESS_KEY, SECRET_KEY = "history", "tester", "tester-secret"


@contextmanager
def running_seaweed(folder):
    """Gives the URL of an empty bucket."""
    keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
    identity = {
        "name": "tester",
        "credentials": keys,
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {part: free_port() for part in ("master", "volume", "filer", "s3")}
    command = [
        conda.fetch("seaweedfs", "4") / "weed",
        "server",
        f"-dir={folder}",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=64",
        "-volume.max=32",
        "-volume.minFreeSpace=0",
        "-s3",
        f"-s3.config={folder / 's3.json'}",
        "-s3.port.iceberg=0",
        "-s3.localSocket=s3.sock",
        "-filer.localSocket=filer.sock",
        *(f"-{part}.port={port}" for part, port in ports.items()),
        *(f"-{part}.port.grpc={free_port()}" for part in ports),
    ]
    program = Program("seaweedfs", command, plain_environment(folder), folder, stop_signal=SIGKILL)
    origin = f"http://127.0.0.1:{ports['s3']}"
    with running(program, answers(f"{origin}/healthz"), folder / "weed.log"):
        store = ObjectStore(f"{origin}/{BUCKET}", ACCESS_KEY, SECRET_KEY, "us-east-1")

        def takes_objects():
            with suppress(ClientError):
                store._client.create_bucket(Bucket=BUCKET)
            with suppress(Unavailable):
                store.put("probe", b"x")
                store.delete("probe")
                return True

        eventually(takes_objects, timeout=120)
        yield f"{origin}/{BUCKET}"


def settings_for(url):
    return {
        "ZAPCORE_ARCHIVE_URL": url,
        "ZAPCORE_ARCHIVE_ACCESS_KEY": ACCESS_KEY,
        "ZAPCORE_ARCHIVE_SECRET_KEY": SECRET_KEY,
    }


def names_in(store):
    listed = store._client.list_objects_v2(Bucket=BUCKET, Prefix=store._prefix)
    return {each["Key"].removeprefix(store._prefix) for each in listed.get("Contents", [])}
