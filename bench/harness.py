"""Runs servers and load on loopback, each on its own CPU."""

import contextlib
import json
import os
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
BUILD = Path(os.environ.get("CINNABAR_BUILD", ROOT / "build"))
CINNABAR = BUILD / "cinnabar-server"
PEERS = {"redis": "8.8.0", "valkey": "9.1.0"}
CONTESTANTS = ("Cinnabar", "Redis 8.8", "Valkey 9.1")

CPUS = sorted(os.sched_getaffinity(0))
SERVER_CPU, LOAD_CPU = CPUS[:1], CPUS[-1:]
ROUNDS = int(os.environ.get("ROUNDS", "10"))
HOST = "127.0.0.1"
PATIENCE_SECONDS = 300


class Fill(NamedTuple):
    rounds: int
    template: str  # As rounds.h describes.


class Run(NamedTuple):
    ns: float  # For each command.
    p999_us: int
    worst_us: int
    commands: int


def peer_program(peer: str, program: str = "server") -> Path:
    fetch = [str(ROOT / "scripts/conda-program"), peer, f"{peer}-server={PEERS[peer]}"]
    return Path(subprocess.check_output(fetch, text=True).strip()) / f"{peer}-{program}"


def contestants() -> list[Path]:
    return [CINNABAR, *map(peer_program, PEERS)]


def on_cpus(cpus: Sequence[int], *command: object) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cpus)), *map(str, command)]


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def seconds_until(condition: Callable[[], object]) -> float:
    start = time.monotonic()
    while not condition():
        if time.monotonic() - start > PATIENCE_SECONDS:
            raise TimeoutError
        time.sleep(0.005)
    return time.monotonic() - start


def in_turns(trials: Sequence[Callable[[], float]], rounds: int = ROUNDS) -> list[float]:
    """Each trial's cost. Neighbours on the machine only add to it, so the best third counts."""
    samples = zip(*([trial() for trial in trials] for _ in range(rounds)), strict=True)
    return [statistics.mean(sorted(costs)[: max(1, rounds // 3)]) for costs in samples]


class Server:
    def __init__(self, command: list[str], folder: str) -> None:
        self.port = free_port()
        self.command = [*command, "--bind", HOST, "--port", str(self.port), "--dir", folder]

    def start(self) -> float:
        """Returns the seconds until it has loaded its data."""
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL)
        return seconds_until(self.is_ready)

    def is_ready(self) -> bool:
        if self.process.poll() is not None:
            raise SystemExit(f"did not start: {' '.join(self.command)}")
        with contextlib.suppress(OSError):
            return self.ask("DBSIZE").startswith(":")
        return False

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def connect(self) -> socket.socket:
        return socket.create_connection((HOST, self.port), timeout=PATIENCE_SECONDS)

    def ask(self, command: str) -> str:
        with self.connect() as link, link.makefile("rb") as replies:
            link.sendall(f"{command}\r\n".encode())
            line = replies.readline()
            return (replies.read(int(line[1:])) if line.startswith(b"$") else line).decode()

    def count(self, command: str = "DBSIZE") -> int:
        return int(self.ask(command).removeprefix(":"))

    def field(self, section: str, name: str) -> str:
        lines = self.ask(f"INFO {section}").splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)[name]

    def is_saving(self) -> bool:
        return self.field("persistence", "rdb_bgsave_in_progress") == "1"

    def load(self, links: int, pipeline: int, limit: object, template: str, *rate: int) -> Run:
        program = BUILD / "bench/load"
        command = on_cpus(LOAD_CPU, program, self.port, links, pipeline, limit, template, *rate)
        return Run(**json.loads(subprocess.check_output(command)))

    def fill(self, fill: Fill) -> Run:
        return self.load(4, 128, fill.rounds, fill.template)

    def cpu_seconds(self) -> float:
        return sum(float(self.field("cpu", f"used_cpu_{mode}")) for mode in ("user", "sys"))

    def resident_bytes(self) -> int:
        """Of the server and its children, with a shared page counted once."""
        pid = str(self.process.pid)
        children = subprocess.run(["pgrep", "-P", pid], capture_output=True, text=True).stdout
        total = 0
        for member in [pid, *children.split()]:
            with contextlib.suppress(OSError, IndexError):  # A child may have ended.
                totals = Path(f"/proc/{member}/smaps_rollup").read_text()
                total += int(totals.partition("\nPss:")[2].split()[0]) * 1024
        return total


@contextlib.contextmanager
def running(program: Path, *flags: object, cpus: Sequence[int] = SERVER_CPU) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(on_cpus(cpus, program, "--save", "", *flags), folder)
        try:
            server.start()
            yield server
        finally:
            server.kill()


@contextlib.contextmanager
def all_running(fill: Fill, *flags: object) -> Iterator[list[Server]]:
    """The contestants, holding the same data."""
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(running(program, *flags)) for program in contestants()]
        for server in servers:
            server.fill(fill)
        if len({server.count() for server in servers}) > 1:
            raise SystemExit(f"key counts differ after {fill.template}")
        yield servers
