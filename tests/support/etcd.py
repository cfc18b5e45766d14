"""A real etcd, of one member or of three, on free loopback ports."""

import base64
import contextlib
import functools
import http.client
import json
import subprocess
import urllib.request
from pathlib import Path

from support.server import ROOT, free_port, wait_until


@functools.cache
def etcd_program():
    folder = subprocess.check_output([ROOT / "scripts/debian-program", "etcd-server"], text=True)
    return Path(folder.strip()) / "usr/bin/etcd"


def to_base64(text):
    return base64.b64encode(text.encode()).decode()


class Etcd:
    """`flags` end its command line, and so prevail. With `tls`, an SSLContext, it serves HTTPS."""

    def __init__(self, folder, *flags, tls=None):
        self.folder, self.flags, self.tls = folder, flags, tls
        self.port, self.peer_port = free_port(), free_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.peer_url = f"http://127.0.0.1:{self.peer_port}"
        self.process = None
        self.opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
        )

    def start(self):
        self.launch()
        wait_until(self.is_ready)
        return self

    def launch(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        peer = self.peer_url
        words = [
            *(etcd_program(), "--data-dir", self.folder / "data", "--enable-v2=false"),
            *("--listen-client-urls", self.url, "--advertise-client-urls", self.url),
            *("--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer),
            *("--initial-cluster", f"default={peer}"),
            *("--heartbeat-interval", "10", "--election-timeout", "100"),  # It starts sooner.
            *self.flags,
        ]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(words, stdout=log, stderr=log)

    @contextlib.contextmanager
    def running(self):
        try:
            yield self.start()
        finally:
            self.stop()

    def is_ready(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return "leader" in self.call("maintenance/status")
        except OSError:
            return False

    def post(self, path, timeout=30, **fields):
        """The response, still open: a watch's is a line of JSON for each change."""
        request = urllib.request.Request(f"{self.url}/v3/{path}", json.dumps(fields).encode())
        return self.opener.open(request, timeout=timeout)

    def call(self, path, **fields):
        with self.post(path, **fields) as response:
            return json.load(response)

    def is_leader(self):
        """One that is frozen or stopped is not."""
        try:
            status = self.call("maintenance/status", timeout=0.5)
        except (OSError, http.client.HTTPException):
            return False
        return status.get("leader") == status["header"]["member_id"]

    def records(self):
        """Every key, with its value as text."""
        found = self.call("kv/range", key="AA==", range_end="AA==").get("kvs", [])
        return {
            base64.b64decode(pair["key"]).decode(): base64.b64decode(pair.get("value", "")).decode()
            for pair in found
        }

    def put(self, key, value):
        self.call("kv/put", key=to_base64(key), value=to_base64(value))

    def metric(self, name):
        """The sum over its labels."""
        with self.opener.open(f"{self.url}/metrics", timeout=30) as response:
            lines = response.read().decode().splitlines()
        samples = (line for line in lines if line.startswith((f"{name} ", f"{name}{{")))
        return sum(float(line.rsplit(" ", 1)[1]) for line in samples)

    def stop(self):
        """Its data stays, for another start."""
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None


class Ensemble:
    """Three members. `launch` restarts one without waiting for a quorum, as `start` would."""

    def __init__(self, folder):
        self.members = [Etcd(folder / name) for name in ("one", "two", "three")]
        self.url = ",".join(member.url for member in self.members)
        everyone = ",".join(f"{member.folder.name}={member.peer_url}" for member in self.members)
        for member in self.members:
            member.flags = (
                *("--name", member.folder.name, "--initial-cluster", everyone),
                *("--heartbeat-interval", "50", "--election-timeout", "500"),
                "--pre-vote",  # A member that wakes does not depose the leader.
                "--unsafe-no-fsync",  # Nor does a busy disk. It still loses nothing to kill -9.
            )

    def start(self):
        """Those members that are stopped."""
        for member in self.members:
            if not member.process:
                member.launch()
        wait_until(lambda: all(member.is_ready() for member in self.members))
        return self

    running = Etcd.running

    def leader(self):
        """Waits until there is one."""
        return wait_until(lambda: next(filter(Etcd.is_leader, self.members), None))

    def records(self):
        return self.leader().records()

    def stop(self):
        for member in self.members:
            member.stop()
