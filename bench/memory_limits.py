#!/usr/bin/env python3
"""Measures how servers behave at a memory limit, on loopback.

    bench/memory_limits.py SERVER_BINARY [OTHER_BINARY ...]

Each binary gets a column. The loads are seeded, so every server sees the same one.
"""

import itertools
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

MB = 1 << 20
WRITES = 1_000_000
SETTLE_SECONDS = 5
BATCH = 500


class Server:
    def __init__(self, pid: int, link: socket.socket, replies: BinaryIO) -> None:
        self.pid, self.link, self.replies = pid, link, replies
        self.peak_mb = 0.0
        self.refusals = 0

    def ask(self, commands: list[bytes]) -> list[bytes]:
        """Sends inline commands and returns each reply's first line."""
        self.link.sendall(b"".join(command + b"\r\n" for command in commands))
        lines = []
        for _ in commands:
            lines.append(line := self.replies.readline())
            if line.startswith(b"-OOM"):
                self.refusals += 1
            elif not line or line.startswith(b"-"):
                sys.exit(f"failed: {line!r}")
            if line.startswith(b"$") and line != b"$-1\r\n":
                self.replies.read(int(line[1:]) + 2)
        return lines

    def run(self, commands: Iterable[bytes]) -> None:
        rest = iter(commands)
        while batch := list(itertools.islice(rest, BATCH)):
            self.ask(batch)
            self.peak_mb = max(self.peak_mb, self.resident_mb())

    def resident_mb(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmRSS:")[2].split()[0]) * 1024 / MB

    def settled_mb(self) -> float:
        time.sleep(SETTLE_SECONDS)
        return self.resident_mb()


@contextmanager
def serve(binary: str, *flags: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    with tempfile.TemporaryDirectory() as folder:
        place = ["--bind", address[0], "--port", str(address[1]), "--dir", folder]
        process = subprocess.Popen(
            [binary, *place, "--save", "", *flags], stdout=subprocess.DEVNULL
        )
        try:
            with connect(address, process) as link, link.makefile("rb") as replies:
                yield Server(process.pid, link, replies)
        finally:
            process.kill()
            process.wait()


def connect(address: tuple[str, int], process: "subprocess.Popen[bytes]") -> socket.socket:
    while process.poll() is None:
        try:
            return socket.create_connection(address)
        except ConnectionRefusedError:
            time.sleep(0.01)
    sys.exit("the server did not start")


def drifting_sizes(binary: str) -> dict[str, float]:
    with serve(binary, "--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru") as server:
        server.run(b"SET key:%d %s" % (i, b"v" * (100 + 1000 * i // WRITES)) for i in range(WRITES))
        return {
            "100 MB limit, drifting sizes: peak MB": server.peak_mb,
            "  settled MB": server.settled_mb(),
            "  writes refused": server.refusals,
        }


def mass_deletion(binary: str) -> dict[str, float]:
    with serve(binary) as server:
        server.run(b"SET key:%d %s" % (i, b"v" * 200) for i in range(WRITES))
        full_mb = server.resident_mb()
        doomed = random.Random(1).sample(range(WRITES), WRITES * 9 // 10)
        server.run(b"DEL key:%d" % i for i in doomed)
        return {"1M keys: MB": full_mb, "  after deleting 90%: MB": server.settled_mb()}


def hit_ratio(policy: str, value_size: int, binary: str) -> dict[str, float]:
    """A cache in front of Zipf-distributed reads. The first third of them only warms it."""
    keys, reads = 500_000, 1_500_000
    weights = list(itertools.accumulate(1 / rank**0.9 for rank in range(1, keys + 1)))
    wanted = random.Random(1).choices(range(keys), cum_weights=weights, k=reads)
    misses = 0
    with serve(binary, "--maxmemory", "20mb", "--maxmemory-policy", policy) as server:
        for start in range(0, reads, BATCH):
            batch = wanted[start : start + BATCH]
            replies = server.ask([b"GET key:%d" % key for key in batch])
            missed = [key for key, line in zip(batch, replies, strict=True) if line == b"$-1\r\n"]
            server.ask([b"SET key:%d %s" % (key, b"v" * value_size) for key in missed])
            misses += len(missed) if start >= reads // 3 else 0
    return {f"{policy}, {value_size}-byte values: hit %": 100 - 100 * misses / (reads * 2 / 3)}


def main() -> None:
    binaries = sys.argv[1:]
    if not binaries:
        sys.exit(__doc__)
    trials: list[Callable[[str], dict[str, float]]] = [drifting_sizes, mass_deletion]
    for policy, size in itertools.product(["allkeys-lru", "allkeys-lfu"], [100, 1000]):
        trials.append(partial(hit_ratio, policy, size))
    print(" " * 40 + "".join(f"{Path(binary).name:>17}" for binary in binaries))
    for trial in trials:
        columns = [trial(binary) for binary in binaries]
        for name in columns[0]:
            print(f"{name:40}" + "".join(f"{column[name]:17.1f}" for column in columns), flush=True)


if __name__ == "__main__":
    main()
