"""The master and the replica under test, and a tally of what has happened to them."""

import contextlib
import math
import os
import re
import threading
import time
from collections import Counter

from support.replication import HOST, info
from support.resp import Connection
from support.server import Server

PATIENCE = 120  # Seconds without an answer that count as a hang.
SANITIZERS = {"TSAN_OPTIONS": "halt_on_error=1 atexit_sleep_ms=0"}
SETTINGS = {
    "appendonly": "yes",
    "worker_placement": os.environ.get("PLACEMENT", "even"),
    "auto_aof_rewrite_min_size": "16mb",
    "notify_keyspace_events": "KEA",
    "latency_tracking": "no",  # Its tables come with each first use, which would look like a leak.
    "busy_reply_threshold": PATIENCE * 1000,
}
INFO_COUNTERS = {
    "evicted_keys": "evictions",
    "expired_keys": "expired keys",
    "expired_subkeys": "expired fields",
    "sync_full": "full syncs",
    "sync_partial_ok": "partial syncs",
    "aof_rewrites": "log rewrites",
    "rdb_saves": "snapshots",
}
# A restart would hide these, so they are looked for in the log.
ALARMS = re.compile(
    r".*(Sanitizer|runtime error|Replication has stopped|Cannot |In the append-only log).*"
)


def check_health(server):
    status = server.process.poll()
    assert status is None, f"{server.folder.name} has died, with status {status}"
    alarm = ALARMS.search(server.log())
    assert not alarm, f"{server.folder.name} logged: {alarm[0]}"


def ask(server, *words):
    """For a command that must not fail."""
    with Connection(server.port, timeout=PATIENCE) as client:
        reply = client(*words)
    assert not hasattr(reply, "text"), f"{words}: {reply.text}"
    return reply


def configure(server, **settings):
    """Changes settings now, and for the starts to come."""
    server.settings |= settings
    for name, value in settings.items():
        ask(server, "CONFIG", "SET", name.replace("_", "-"), value)


class Pair:
    def __init__(self, folder):
        self.folder = folder
        self.master, self.replica = (
            Server(folder / name, environment=SANITIZERS, **SETTINGS) for name in ("one", "two")
        )
        self.note_roles()
        self.tally, self.tally_lock = Counter(), threading.Lock()
        self.disturbed_until = 0

    def __iter__(self):
        return iter((self.master, self.replica))

    def __enter__(self):
        with contextlib.ExitStack() as undo:
            undo.push(self)
            for server in self:
                server.start()
            undo.pop_all()
        return self

    def __exit__(self, *_):
        for server in self:
            if server.process:
                server.kill()

    def note_roles(self):
        self.master.settings["replicaof"] = None
        self.replica.settings["replicaof"] = f"{HOST} {self.master.port}"

    def count(self, kind, times=1):
        with self.tally_lock:
            self.tally[kind] += times

    def collect_counters(self, server):
        """Moves INFO's counters to the tally, before a restart forgets them."""
        fields = info(server)
        ask(server, "CONFIG", "RESETSTAT")
        for field, kind in INFO_COUNTERS.items():
            self.count(kind, fields[field])

    @contextlib.contextmanager
    def disturbance(self):
        """Excuses the loss of any connection that was opened before it ends."""
        self.disturbed_until = math.inf
        yield
        self.disturbed_until = time.monotonic()
