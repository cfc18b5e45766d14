"""Does a replica keep up with a one-core master, and how long does a full sync take?

Usage: replication.py CINNABAR_SERVER [--keys N] [--writes N]

The master has the first CPU to itself. The replica gets the last, which on a two-CPU machine it
shares with redis-benchmark. So the replica's own speed is also measured, on a stream that has
piled up while it was stopped. CPU times depend less on what else the machine is doing: a replica
with a core of its own keeps up if it needs less for each write than its master.
"""

import argparse
import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

HOST = "127.0.0.1"
CPUS = sorted(os.sched_getaffinity(0))
MASTER_CPU, LOAD_CPU, REPLICA_CPU = CPUS[0], CPUS[min(1, len(CPUS) - 1)], CPUS[-1]


@dataclass
class Server:
    port: int
    process: "subprocess.Popen[bytes]"

    def ask(self, command: str) -> str:
        with socket.create_connection((HOST, self.port)) as link, link.makefile("rb") as replies:
            link.sendall(f"{command}\r\n".encode())
            line = replies.readline()
            return (replies.read(int(line[1:])) if line.startswith(b"$") else line).decode()

    def field(self, name: str) -> str:
        lines = self.ask("INFO replication stats cpu").splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)[name]

    def offset(self) -> int:
        return int(self.field("master_repl_offset"))

    def cpu_seconds(self) -> float:
        return float(self.field("used_cpu_user")) + float(self.field("used_cpu_sys"))

    def is_ready(self) -> bool:
        with contextlib.suppress(OSError):
            return self.ask("PING").startswith("+")
        return False


def seconds_until(condition: Callable[[], bool]) -> float:
    start = time.monotonic()
    while not condition():
        if time.monotonic() - start > 300:
            raise TimeoutError
        time.sleep(0.005)
    return time.monotonic() - start


def on_cpu(cpu: int, *command: object) -> list[str]:
    return [str(word) for word in ("taskset", "-c", cpu, *command)]


@contextlib.contextmanager
def running(program: Path, cpu: int) -> Iterator[Server]:
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    # Redis must neither idle before a sync nor drop the replica that is stopped on purpose.
    flags = ["--bind", HOST, "--port", port, "--save", "", "--repl-diskless-sync-delay", 0]
    flags += ["--client-output-buffer-limit", "replica 0 0 0"]
    with tempfile.TemporaryDirectory() as folder:
        command = on_cpu(cpu, program, *flags)
        server = Server(port, subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL))
        try:
            seconds_until(server.is_ready)
            yield server
        finally:
            server.process.kill()
            server.process.wait()


def start_load(tools: Path, master: Server, keys: int, writes: int) -> "subprocess.Popen[str]":
    flags = ["-p", master.port, "-t", "set", "-P", 64, "-d", 32, "-r", keys, "-n", writes, "--csv"]
    command = on_cpu(LOAD_CPU, tools / "redis-benchmark", *flags)
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def rate_of(load: "subprocess.Popen[str]") -> float:
    return float(load.communicate()[0].splitlines()[-1].split(",")[1].strip('"'))


def measure(program: Path, tools: Path, keys: int, writes: int) -> dict[str, str]:
    with running(program, MASTER_CPU) as master, running(program, REPLICA_CPU) as replica:

        def has_caught_up() -> bool:
            return replica.offset() == master.offset()

        def cpu_spent() -> tuple[float, float]:
            """By the master and by the replica, since the last call."""
            before, totals[:] = list(totals), [master.cpu_seconds(), replica.cpu_seconds()]
            return totals[0] - before[0], totals[1] - before[1]

        totals = [0.0, 0.0]
        rate_of(start_load(tools, master, keys, keys * 2))
        cpu_spent()
        alone, (alone_cpu, _) = rate_of(start_load(tools, master, keys, writes)), cpu_spent()
        size = int(master.ask("DBSIZE")[1:])
        replica.ask(f"REPLICAOF {HOST} {master.port}")
        sync_seconds = seconds_until(lambda: replica.field("master_link_status") == "up")
        cpu_spent()

        load, lag = start_load(tools, master, keys, writes), 0
        while load.poll() is None:
            lag = max(lag, master.offset() - replica.offset())
            time.sleep(0.05)
        followed, last_seconds = rate_of(load), seconds_until(has_caught_up)
        master_cpu, replica_cpu = cpu_spent()

        replica.process.send_signal(signal.SIGSTOP)
        rate_of(start_load(tools, master, keys, writes))
        replica.process.send_signal(signal.SIGCONT)
        applied = writes / seconds_until(has_caught_up)
        return {
            "Keys": f"{size:,}",
            "Full sync, s": f"{sync_seconds:.2f}",
            "Master alone, SET/s": f"{alone:,.0f}",
            "Master with a replica, SET/s": f"{followed:,.0f}",
            "CPU for a SET: master alone, ns": f"{alone_cpu / writes * 1e9:.0f}",
            "CPU for a SET: master with a replica, ns": f"{master_cpu / writes * 1e9:.0f}",
            "CPU for a SET: replica, ns": f"{replica_cpu / writes * 1e9:.0f}",
            "Greatest lag, MB": f"{lag / 2**20:.1f}",
            "Caught up after the load, s": f"{last_seconds:.2f}",
            "Replica on a piled-up stream, SET/s": f"{applied:,.0f}",
            "Full syncs": master.field("sync_full"),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", type=Path)
    parser.add_argument("--keys", type=int, default=1_000_000)
    parser.add_argument("--writes", type=int, default=2_000_000)
    options = parser.parse_args()
    fetch = [
        str(Path(__file__).parents[1] / "scripts/conda-program"),
        "redis",
        "redis-server=8.8.0",
    ]
    tools = Path(subprocess.check_output(fetch, text=True).strip())
    ours, theirs = (
        measure(program, tools, options.keys, options.writes)
        for program in (options.server.resolve(), tools / "redis-server")
    )
    print("| | Cinnabar | Redis 8.8 |\n|---|---|---|")
    for name in ours:
        print(f"| {name} | {ours[name]} | {theirs[name]} |")


if __name__ == "__main__":
    main()
