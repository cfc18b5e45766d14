"""A checked server whose threads a test can stop at the pause points of src/sync/pause_point.h."""

import socket
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.resp import Connection
from support.server import BUILD, Server, wait_until

CHECKED = BUILD / "unit/checked-server"


def checked_settings(points):
    """Those that make a Server the checked one, with its pause points in that folder."""
    return {"binary": CHECKED, "environment": {"CINNABAR_PAUSE_POINTS": str(points)}}


class Pause:
    """Stops the first thread to pass a point, until `resume` or the end of a `with`."""

    def __init__(self, path):
        self.path = path
        self.stopped = None
        self.listener = socket.create_server(str(path), family=socket.AF_UNIX)
        self.listener.settimeout(30)  # It only bounds a failing test.

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.resume()

    def disarm(self):
        self.path.unlink(missing_ok=True)
        self.listener.close()

    def reached(self):
        """Waits for that thread. Later ones pass freely."""
        self.stopped, _ = self.listener.accept()
        self.disarm()

    def resume(self):
        self.disarm()
        if self.stopped:
            self.stopped.close()


class CheckedServer(Server):
    def __init__(self, folder, points, **settings):
        """`points` is an empty folder, with a path that is short enough for a socket's."""
        self.points = Path(points)
        settings = {"threads": 8, "worker_placement": "even"} | settings
        super().__init__(folder, **checked_settings(points), **settings)

    def paused_at(self, name, subject):
        return Pause(self.points / f"{name}.{subject}")

    def connect_alone(self):
        """A connection with a worker to itself, since a stopped worker serves nobody."""

        def attempt():
            client = Connection(self.port)
            if client("CLIENT", "LIST").split().count(worker_of(client)) == 1:
                return client
            client.close()
            return None

        self.connections.append(wait_until(attempt))
        return self.connections[-1]

    def connect_beside(self, other):
        """A connection on the same reactor as another."""
        wanted, tries = worker_of(other), []
        while not tries or worker_of(tries[-1]) != wanted:
            tries.append(Connection(self.port))
        for client in tries[:-1]:
            client.close()
        self.connections.append(tries[-1])
        return tries[-1]

    @contextmanager
    def spares_taken(self):
        """Meanwhile no stopped worker is relieved, since each spare has relieved one already."""
        with ExitStack() as stack:
            for command in ["echo", "select"]:
                slow = self.connect_alone()
                beside = self.connect_beside(slow)
                pause = stack.enter_context(self.paused_at("locked", command))
                slow.send(command, 0)
                pause.reached()
                assert beside("PING") == "PONG"
            yield


def worker_of(client):
    return next(word for word in client("CLIENT", "INFO").split() if word.startswith(b"io-thread="))
