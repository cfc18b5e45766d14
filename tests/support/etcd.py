"""A real etcd of one member, on free loopback ports."""

import base64
import contextlib
import functools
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
    """`flags` are added to its command line. With `tls`, an SSLContext, it serves HTTPS."""

    def __init__(self, folder, *flags, tls=None):
        self.folder, self.flags, self.tls = folder, flags, tls
        self.port, self.peer_port = free_port(), free_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.process = None
        self.opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
        )

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        peer = f"http://127.0.0.1:{self.peer_port}"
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
        wait_until(self.is_ready)
        return self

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

    def call(self, path, **fields):
        request = urllib.request.Request(f"{self.url}/v3/{path}", json.dumps(fields).encode())
        with self.opener.open(request, timeout=30) as response:
            return json.load(response)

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
