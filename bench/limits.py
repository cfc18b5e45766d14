"""How servers behave at their limits. The loads are seeded, so each sees the same one."""

import itertools
import random
import resource
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from .harness import Server, contestants, running
from .table import Table

MB = 1 << 20
WRITES = 1_000_000
SETTLE_SECONDS = 5
BATCH = 500
MISS = b"$-1\r\n"


class Client:
    def __init__(self, server: Server) -> None:
        self.server, self.link = server, server.connect()
        self.replies = self.link.makefile("rb")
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
                raise SystemExit(f"failed: {line!r}")
            if line.startswith(b"$") and line != MISS:
                self.replies.read(int(line[1:]) + 2)
        return lines

    def run(self, commands: Iterable[bytes]) -> None:
        rest = iter(commands)
        while batch := list(itertools.islice(rest, BATCH)):
            self.ask(batch)
            self.peak_mb = max(self.peak_mb, self.resident_mb())

    def resident_mb(self) -> float:
        """Quick enough to ask after every batch, as Server.resident_bytes is not."""
        status = Path(f"/proc/{self.server.process.pid}/status").read_text()
        return int(status.partition("VmRSS:")[2].split()[0]) * 1024 / MB

    def settled_mb(self) -> float:
        time.sleep(SETTLE_SECONDS)
        return self.resident_mb()


@contextmanager
def client_of(program: Path, *flags: str) -> Iterator[Client]:
    with running(program, *flags) as server:
        client = Client(server)
        with client.link, client.replies:
            yield client


def drifting_sizes(program: Path) -> dict[str, float]:
    with client_of(program, "--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru") as client:
        client.run(b"SET key:%d %s" % (i, b"v" * (100 + 1000 * i // WRITES)) for i in range(WRITES))
        return {
            "Drifting sizes under 100 MB: peak, MB": client.peak_mb,
            "Drifting sizes: 5 s later, MB": client.settled_mb(),
            "Drifting sizes: writes refused": client.refusals,
        }


def mass_deletion(program: Path) -> dict[str, float]:
    with client_of(program) as client:
        client.run(b"SET key:%d %s" % (i, b"v" * 200) for i in range(WRITES))
        full_mb = client.resident_mb()
        doomed = random.Random(1).sample(range(WRITES), WRITES * 9 // 10)
        client.run(b"DEL key:%d" % i for i in doomed)
        return {"1M keys, MB": full_mb, "5 s after deleting 90%, MB": client.settled_mb()}


def idle_connections(program: Path) -> dict[str, float]:
    """Each has been served once. The kernel's memory for their sockets is not counted."""
    count = 10_000
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with client_of(program, "--maxclients", str(count + 10)) as client, ExitStack() as links:
        before_mb = client.resident_mb()
        for _ in range(count):
            link = links.enter_context(client.server.connect())
            link.sendall(b"INCR n\r\n")
            link.recv(64)
        grown_mb = client.settled_mb() - before_mb
    return {"10,000 idle connections: bytes each": grown_mb * MB / count}


def hit_ratio(policy: str, value_size: int, program: Path) -> dict[str, float]:
    """A cache in front of Zipf-distributed reads. The first third of them only warms it."""
    keys, reads = 500_000, 1_500_000
    weights = list(itertools.accumulate(1 / rank**0.9 for rank in range(1, keys + 1)))
    wanted = random.Random(1).choices(range(keys), cum_weights=weights, k=reads)
    misses = 0
    with client_of(program, "--maxmemory", "20mb", "--maxmemory-policy", policy) as client:
        for start in range(0, reads, BATCH):
            batch = wanted[start : start + BATCH]
            replies = client.ask([b"GET key:%d" % key for key in batch])
            missed = [key for key, line in zip(batch, replies, strict=True) if line == MISS]
            client.ask([b"SET key:%d %s" % (key, b"v" * value_size) for key in missed])
            misses += len(missed) if start >= reads // 3 else 0
    return {f"`{policy}`, {value_size}-byte values: hits, %": 100 - 150 * misses / reads}


def limits() -> None:
    """Resident memory and hit ratios at a memory limit, and what a connection costs."""
    trials: list[Callable[[Path], dict[str, float]]] = [drifting_sizes, mass_deletion]
    for policy, size in itertools.product(["allkeys-lru", "allkeys-lfu"], [100, 1000]):
        trials.append(partial(hit_ratio, policy, size))
    table = Table("Figure")
    for trial in [*trials, idle_connections]:
        table.add_columns([trial(program) for program in contestants()])
