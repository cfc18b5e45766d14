"""Runs a server on loopback for a benchmark."""

import contextlib
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

HOST = "127.0.0.1"
PATIENCE_SECONDS = 300


@dataclass
class Server:
    port: int
    process: "subprocess.Popen[bytes]"

    def connect(self) -> socket.socket:
        return socket.create_connection((HOST, self.port), timeout=PATIENCE_SECONDS)

    def ask(self, command: str) -> str:
        with self.connect() as link, link.makefile("rb") as replies:
            link.sendall(f"{command}\r\n".encode())
            line = replies.readline()
            return (replies.read(int(line[1:])) if line.startswith(b"$") else line).decode()

    def field(self, name: str) -> str:
        lines = self.ask("INFO").splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)[name]

    def is_ready(self) -> bool:
        with contextlib.suppress(OSError):
            return self.ask("PING").startswith("+")
        return False


def seconds_until(condition: Callable[[], bool]) -> float:
    start = time.monotonic()
    while not condition():
        if time.monotonic() - start > PATIENCE_SECONDS:
            raise TimeoutError
        time.sleep(0.005)
    return time.monotonic() - start


def on_cpu(cpu: int | None, *command: object) -> list[str]:
    return [str(word) for word in (*(() if cpu is None else ("taskset", "-c", cpu)), *command)]


@contextlib.contextmanager
def running(program: Path, *flags: object, cpu: int | None = None) -> Iterator[Server]:
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    command = on_cpu(cpu, program.resolve(), "--bind", HOST, "--port", port, "--save", "", *flags)
    with tempfile.TemporaryDirectory() as folder:
        server = Server(port, subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL))
        try:
            seconds_until(server.is_ready)
            yield server
        finally:
            server.process.kill()
            server.process.wait()
