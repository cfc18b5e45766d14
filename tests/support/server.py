"""Real server processes, each on a free loopback port."""

import contextlib
import itertools
import os
import random
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.resp import Connection, Error

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("CINNABAR_BUILD", ROOT / "build"))
CINNABAR = BUILD / "cinnabar-server"
WORKERS = 4  # Connections are dealt to them evenly, so that even a light test runs on them all.
PEER_VERSIONS = {"redis": "8.8.0", "valkey": "9.1.0"}


def peer_program(peer, program="server"):
    package = f"{peer}-server={PEER_VERSIONS[peer]}"
    folder = subprocess.check_output([ROOT / "scripts/conda-program", peer, package], text=True)
    return Path(folder.strip()) / f"{peer}-{program}"


def own_ports():
    """Below the ephemeral range and apart from other test processes', so that nobody takes one
    while its server is down or still starting."""
    index = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    ports = range(10000 + index, 30000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
    return itertools.cycle(random.SystemRandom().sample(ports, len(ports)))


PORTS = own_ports()


def free_port():
    while True:
        port = next(PORTS)
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return port


def wait_until(condition, timeout=60):
    """Returns the condition's first true value. The timeout only bounds a failing test."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return value


def in_parallel(*jobs):
    """Runs each job on its own thread and returns their results, or raises the first failure."""
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


@contextlib.contextmanager
def frozen(process):
    """Its threads run on after SIGSTOP until one of them takes the signal, so this waits."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


class Server:
    """Settings are keywords, with _ for -. One given as None is left out.
    `launcher` is a command that runs the server in its own place, such as prlimit."""

    def __init__(
        self, folder, binary=CINNABAR, config=None, environment=None, launcher=(), **settings
    ):
        self.folder, self.binary, self.config, self.launcher = folder, binary, config, launcher
        self.environment = os.environ | (environment or {})
        self.port = settings.get("port") or free_port()
        self.settings = {"port": self.port, "bind": "127.0.0.1", "dir": folder, "save": ""}
        if binary == CINNABAR:
            self.settings |= {"threads": WORKERS, "worker_placement": "even"}
        self.settings |= settings
        self.log_path = folder / f"output-{self.port}.log"
        self.process = None
        self.connections = []

    def command_line(self):
        words = [*self.launcher, self.binary, *([self.config] if self.config else [])]
        for name, value in self.settings.items():
            if value is not None:
                words += ["--" + name.replace("_", "-"), value]
        return [str(word) for word in words]

    def start(self):
        self.launch()
        wait_until(self.is_ready)
        return self

    def launch(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                self.command_line(), stdout=log, stderr=log, env=self.environment
            )

    def ping(self):
        """Its answer, or None while it does not listen."""
        assert self.process.poll() is None, self.log()
        try:
            with Connection(self.port) as client:
                return client("PING")
        except OSError:
            return None

    def is_ready(self):
        reply = self.ping()
        return reply and not (isinstance(reply, Error) and reply.text.startswith("LOADING"))

    def connect(self, protocol=2):
        self.connections.append(Connection(self.port, protocol))
        return self.connections[-1]

    def disconnect_all(self):
        while self.connections:
            self.connections.pop().close()

    def log(self):
        return self.log_path.read_text(errors="replace")

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None

    def terminate(self):
        """Returns the exit status. SIGTERM is refused until the log has a base, which it lacks for
        a moment after a full sync, so then it is sent again."""
        deadline = time.monotonic() + 60
        self.process.terminate()
        while True:
            try:
                return self.process.wait(1)
            except subprocess.TimeoutExpired:
                assert time.monotonic() < deadline, self.log()[-8000:]
                if "has no base yet" in self.log().rpartition("Received SIGTERM")[2]:
                    self.process.terminate()

    def stop(self):
        """Ends it cleanly. A crash or a sanitizer's report fails the test."""
        self.disconnect_all()
        if not self.process:
            return
        try:
            status = self.terminate()
        finally:
            self.kill()
        assert status == 0, self.log()[-8000:]
