"""Runs a master, two replicas and three Sentinels on loopback, until Ctrl-C.

Usage: try_replication.py SERVER_PROGRAM [FIRST_PORT]
"""

import contextlib
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

HOST = "127.0.0.1"
SERVICE = "cinnabar"


def sentinel_program() -> Path:
    command = [str(Path(__file__).parent / "conda-program"), "redis", "redis-server=8.8.0"]
    return Path(subprocess.check_output(command, text=True).strip()) / "redis-sentinel"


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        sys.exit(f"Port {port} is in use. Choose six others: make try-replication PORT=first")


@contextlib.contextmanager
def running(program: Path, root: Path, port: int, *settings: str) -> Iterator[int]:
    """Gives the process's id. Its config file and log are in a folder named after its port."""
    folder = root / str(port)
    folder.mkdir()
    config = folder / "config"
    config.write_text("\n".join([f"bind {HOST}", f"port {port}", "logfile log", *settings, ""]))
    process = subprocess.Popen([program, config], cwd=folder, start_new_session=True)
    try:
        while not is_listening(port):
            if process.poll() is not None:
                sys.exit(f"{program.name} did not start on port {port}")
            time.sleep(0.02)
        yield process.pid
    finally:
        process.terminate()
        process.wait()


def run(server: Path, first: int) -> None:
    for port in range(first, first + 6):
        require_free(port)
    sentinel = sentinel_program()
    watching = [
        f"sentinel monitor {SERVICE} {HOST} {first} 2",
        f"sentinel down-after-milliseconds {SERVICE} 2000",
        f"sentinel failover-timeout {SERVICE} 10000",
    ]
    with contextlib.ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cinnabar-")))
        master = stack.enter_context(running(server, root, first))
        for port in (first + 1, first + 2):
            stack.enter_context(running(server, root, port, f"replicaof {HOST} {first}"))
        for port in range(first + 3, first + 6):
            stack.enter_context(running(sentinel, root, port, *watching))
        print(
            f"Master on {first}, replicas on {first + 1} and {first + 2}, "
            f"Sentinels on {first + 3} to {first + 5}. Logs are in {root}. Try:\n\n"
            f"  redis-cli -p {first} set greeting hello\n"
            f"  redis-cli -p {first + 1} get greeting\n"
            f"  kill -9 {master}\n"
            f"  redis-cli -p {first + 3} sentinel get-master-addr-by-name {SERVICE}\n\n"
            "The Sentinels need a few seconds to find each other, and a few to fail over.\n"
            "Ctrl-C stops everything and removes the data.",
            flush=True,
        )
        signal.pause()


if __name__ == "__main__":
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        run(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if len(sys.argv) > 2 else 7000)
