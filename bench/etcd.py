"""An etcd of one member, with its default timings."""

import contextlib
import http.client
import subprocess
import tempfile
from collections.abc import Iterator

from .harness import HOST, PATIENCE_SECONDS, ROOT, free_port, seconds_until


class Etcd:
    def __init__(self) -> None:
        self.port = free_port()
        self.url = f"http://{HOST}:{self.port}"

    def get(self, path: str) -> str:
        link = http.client.HTTPConnection(HOST, self.port, timeout=PATIENCE_SECONDS)
        with contextlib.closing(link):
            link.request("GET", path)
            return link.getresponse().read().decode()

    def is_ready(self) -> bool:
        with contextlib.suppress(OSError):
            return '"true"' in self.get("/health")
        return False

    def metrics(self) -> dict[str, float]:
        """Each is summed over its labels."""
        totals: dict[str, float] = {}
        for line in self.get("/metrics").splitlines():
            if not line.startswith("#"):
                series, _, value = line.rpartition(" ")
                name = series.partition("{")[0]
                totals[name] = totals.get(name, 0) + float(value)
        return totals


@contextlib.contextmanager
def running_etcd() -> Iterator[Etcd]:
    unpacked = subprocess.check_output([ROOT / "scripts/debian-program", "etcd-server"], text=True)
    etcd, peer = Etcd(), f"http://{HOST}:{free_port()}"
    command = [
        f"{unpacked.strip()}/usr/bin/etcd",
        *("--listen-client-urls", etcd.url, "--advertise-client-urls", etcd.url),
        *("--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer),
        *("--initial-cluster", f"default={peer}"),
    ]
    bare: dict[str, str] = {}  # No environment, whose ETCD_* may be meant for a real one.
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, env=bare, stderr=subprocess.DEVNULL) as process,
    ):
        try:
            seconds_until(lambda: process.poll() is not None or etcd.is_ready())
            if process.poll() is not None:
                raise SystemExit(f"did not start: {' '.join(command)}")
            yield etcd
        finally:
            process.kill()
