"""The nodes, their etcd and the network between them."""

import contextlib
import re
import shutil
import signal
import threading
import time
from dataclasses import dataclass, field
from datetime import datetime

from chaos.observer import Observer
from support.etcd import Ensemble
from support.links import Network
from support.resp import Connection, Error
from support.server import Server

PATIENCE = 60  # Seconds in which the fleet must recover, once it is left alone.
ALARMS = re.compile(r".*(Sanitizer|runtime error|Replication has stopped).*")


@dataclass(frozen=True)
class Plan:
    replicas: int
    appendonly: str
    min_replicas_to_write: int


PLANS = [
    Plan(replicas=2, appendonly="no", min_replicas_to_write=1),
    Plan(replicas=1, appendonly="yes", min_replicas_to_write=0),
    Plan(replicas=1, appendonly="no", min_replicas_to_write=1),
    Plan(replicas=2, appendonly="yes", min_replicas_to_write=1),
]


class Node:
    def __init__(self, server):
        self.server, self.name, self.port, self.id = server, server.folder.name, server.port, None
        self.claim = threading.Lock()  # Whoever kills or freezes it holds this.

    def __str__(self):
        return self.name

    def ask(self, *words, timeout=1):
        """Its reply, or an Error if it gives none."""
        try:
            with Connection(self.port, timeout=timeout) as client:
                return client(*words)
        except OSError as error:
            return Error(repr(error))

    def info(self):
        try:
            with Connection(self.port, timeout=1) as client:
                return client.info("replication")
        except OSError:
            return {}

    def kill(self):
        process = self.server.process
        self.server.kill()
        assert process.returncode == -signal.SIGKILL, self.obituary(process)

    def wipe(self):
        """It keeps nodes.conf, or it would come back as another node."""
        (self.server.folder / "dump.rdb").unlink(missing_ok=True)
        shutil.rmtree(self.server.folder / "appendonlydir", ignore_errors=True)

    def check_alive(self):
        process = self.server.process
        if process and process.poll() is not None and not self.claim.locked():
            assert process is not self.server.process, self.obituary(process)

    def obituary(self, process):
        return f"{self} has died, with status {process.returncode}:\n{self.server.log()[-3000:]}"


@dataclass(eq=False)
class Shard:
    name: str
    plan: Plan
    nodes: list = field(default_factory=list)

    def ailment(self):
        """What keeps it from having a master that serves and intact replicas, if anything."""
        facts = {node: node.info() for node in self.nodes}
        masters = [node for node in self.nodes if facts[node].get("role") == "master"]
        if len(masters) != 1:
            return f"{', '.join(map(str, self.nodes))} have {len(masters)} masters"
        facts[masters[0]] = masters[0].info()  # Last, since a replica may have just left it.
        for node, found in facts.items():
            wanted = {"failover_eligible": 1, "master_link_status": "up"}
            if node in masters:
                wanted = {"failover_fenced": 0, "failover_eligible_replicas": self.plan.replicas}
            for name, value in wanted.items():
                if found.get(name) != value:
                    return f"{node} has {name}:{found.get(name)}"
        return None


class Fleet:
    """Nodes are named for their shard: a0, a1, b0 and so on. Times are seconds since its start.
    The kinds of fleet are in layouts.py."""

    def __init__(self, folder, shards, is_lossless=True, node_timeout=1.0):
        self.folder, self.is_lossless, self.node_timeout = folder, is_lossless, node_timeout
        self.shards = [Shard(chr(ord("a") + i), PLANS[i % len(PLANS)]) for i in range(shards)]
        self.nodes, self.tags = [], []
        self.etcd = Ensemble(folder / "etcd")
        self.began = time.monotonic()

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self.folder.mkdir(parents=True, exist_ok=True)
            self.journal = stack.enter_context((self.folder / "journal.log").open("w", buffering=1))
            stack.enter_context(self.etcd.running())
            self.network = stack.enter_context(Network(self.etcd))
            stack.callback(self.kill_all)
            self.form()
            self.observer = stack.enter_context(Observer(self))
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self.stack.close()

    def kill_all(self):
        for node in self.nodes:
            node.server.disconnect_all()
            if node.server.process:
                node.server.kill()

    def start(self, shard, **settings):
        server = Server(
            self.folder / f"{shard.name}{len(shard.nodes)}",
            threads=2,
            appendonly=shard.plan.appendonly,
            min_replicas_to_write=shard.plan.min_replicas_to_write,
            cluster_lossless="yes" if self.is_lossless else "no",
            cluster_node_timeout=round(self.node_timeout * 1000),
            **(settings | self.network.settings()),
        )
        self.nodes.append(Node(server))
        shard.nodes.append(self.nodes[-1])
        return server.start()

    def now(self):
        return time.monotonic() - self.began

    def note(self, text):
        """With the time of day too, by which to find the moment in the nodes' logs."""
        clock = datetime.now().time().isoformat("milliseconds")
        self.journal.write(f"{self.now():9.4f} {clock} {text}\n")

    def node_at(self, port):
        return next(node for node in self.nodes if node.port == port)

    def shard_with(self, node):
        return next(shard for shard in self.shards if node in shard.nodes)

    def master_of(self, shard):
        """As etcd last said."""
        return next(node for node in self.observer.masters() if node in shard.nodes)

    def check_alive(self):
        for node in self.nodes:
            node.check_alive()

    def check_logs(self):
        for node in self.nodes:
            alarm = ALARMS.search(node.server.log())
            assert not alarm, f"{node} logged: {alarm[0]}"
