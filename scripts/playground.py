"""What the try_*.py scripts share: processes on loopback, whose files last until Ctrl-C."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

HOST = "127.0.0.1"
DEFAULT_PORT = 7000
# etcd reads settings from variables, which may be meant for a real one.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("ETCD_")}


def fetched(script: str, *arguments: str) -> Path:
    """The folder that conda-program or debian-program prints."""
    command = [str(Path(__file__).parent / script), *arguments]
    return Path(subprocess.check_output(command, text=True).strip())


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def require_free(ports: range, target: str) -> None:
    for port in ports:
        try:
            socket.create_server((HOST, port)).close()
        except OSError:
            sys.exit(f"Port {port} is in use. Choose {len(ports)} others: make {target} PORT=first")


class Playground:
    """Each process has a folder named after its port, with its log in it."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self.stack = stack
        self.root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cinnabar-")))

    def folder(self, port: int) -> Path:
        folder = self.root / str(port)
        folder.mkdir(exist_ok=True)
        return folder

    def start(self, program: Path, port: int, *arguments: str) -> int:
        """Returns the process's id once it listens."""
        log = self.folder(port) / "log"
        with log.open("ab") as output:
            process = subprocess.Popen(
                [program, *arguments],
                cwd=log.parent,
                env=ENVIRONMENT,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.stack.callback(process.wait)
        self.stack.callback(process.terminate)
        while not is_listening(port):
            if process.poll() is not None:
                sys.exit(f"{program.name} did not start on port {port}:\n{log.read_text()}")
            time.sleep(0.02)
        return process.pid

    def start_server(self, program: Path, port: int, *settings: str) -> int:
        config = self.folder(port) / "config"
        config.write_text("\n".join([f"bind {HOST}", f"port {port}", *settings, ""]))
        return self.start(program, port, str(config))


@contextlib.contextmanager
def until_interrupted() -> Iterator[Playground]:
    """After the block has set things up, waits for a signal and then clears them away."""
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        yield Playground(stack)
        print("Ctrl-C stops everything and removes the data.", flush=True)
        signal.pause()
