"""Clusters of real servers: Cinnabar's on an etcd, or a peer's."""

import binascii
import itertools

from support.resp import Connection, Error
from support.server import free_port, wait_until

SLOTS = 16384


def slot_of(key):
    key = key if isinstance(key, bytes) else key.encode()
    tag, closed, _ = key.partition(b"{")[2].partition(b"}")
    return binascii.crc_hqx(tag if tag and closed else key, 0) % SLOTS


def key_in(slots):
    """A key of one of these slots."""
    return next(key for key in map(str, itertools.count()) if slot_of(key) in slots)


def fields_of(text):
    pairs = (line.split(":", 1) for line in text.decode().splitlines())
    return {name: int(value) if value.isdigit() else value for name, value in pairs}


class Node:
    """A server in cluster mode. Call it with a command's words."""

    def __init__(self, server):
        self.server, self.port = server, server.port
        self.address = f"127.0.0.1:{self.port}"
        self.client = server.connect()
        self.id = self("CLUSTER", "MYID").decode()

    def __call__(self, *words):
        return self.client(*words)

    def restart(self):
        """After kill -9, unless it has ended already."""
        if self.server.process:
            self.server.kill()
        self.client = self.server.start().connect()

    def info(self):
        return fields_of(self("CLUSTER", "INFO"))

    def lines(self):
        """The words of each line of CLUSTER NODES, by node id."""
        lines = self("CLUSTER", "NODES").decode().splitlines()
        return {line.split()[0]: line.split() for line in lines}

    def layout(self):
        """Each node's master and slots."""
        return {name: [words[3], *words[8:]] for name, words in self.lines().items()}

    def meet(self, other):
        bus_port = other.server.settings["cluster_port"]
        return self("CLUSTER", "MEET", "127.0.0.1", other.port, bus_port)


class Cluster:
    """`start` starts a server, and `settings` go to each."""

    def __init__(self, start, **settings):
        self.start, self.settings = start, {"cluster_enabled": "yes"} | settings
        self.masters, self.replicas = [], []

    @property
    def nodes(self):
        return self.masters + self.replicas

    def lone_node(self, **settings):
        """One that is ready to join, and has not."""
        return Node(self.start(**(self.settings | {"cluster_port": free_port()} | settings)))

    def form(self, masters, replicas=0):
        """The masters share the slots evenly, and get the replicas in turn."""
        for number in range(masters):
            self.add_master(number * SLOTS // masters, (number + 1) * SLOTS // masters - 1)
        for master in itertools.islice(itertools.cycle(self.masters), replicas):
            self.add_replica(master)
        return self.settle()

    def add_master(self, *ranges, **settings):
        node = self.lone_node(**settings)
        assert node("CLUSTER", "SET-CONFIG-EPOCH", len(self.nodes) + 1) == "OK"
        if ranges:
            assert node("CLUSTER", "ADDSLOTSRANGE", *ranges) == "OK"
        if self.masters:
            assert node.meet(self.masters[0]) == "OK"
        self.masters.append(node)
        return node

    def add_replica(self, master, **settings):
        node = self.lone_node(**settings)
        assert node.meet(master) == "OK"
        wait_until(lambda: node("CLUSTER", "REPLICATE", master.id) == "OK")
        wait_until(lambda: node.client.info("replication")["master_link_status"] == "up")
        self.replicas.append(node)
        return node

    def settle(self):
        """Waits until the running nodes agree, and serve."""
        running = [node for node in self.nodes if node.server.process]

        def agree():
            first, *others = (node.layout() for node in running)
            return len(first) == len(self.nodes) and all(other == first for other in others)

        wait_until(lambda: agree() and all(n.info()["cluster_state"] == "ok" for n in running))
        return self

    def move(self, target, *ranges):
        """Moves slots atomically, and returns the fields of the finished task."""
        task = target("CLUSTER", "MIGRATION", "IMPORT", *ranges)
        assert isinstance(task, bytes), task
        return finished(target, task)


def mark(source, target, slot):
    """Begins a classic migration."""
    assert target("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id) == "OK"
    assert source("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id) == "OK"


def task_status(node, task):
    (words,) = node("CLUSTER", "MIGRATION", "STATUS", "ID", task)
    return {name.decode(): value for name, value in zip(words[::2], words[1::2], strict=True)}


def finished(node, task):
    wait_until(lambda: task_status(node, task)["state"] in (b"completed", b"failed", b"canceled"))
    return task_status(node, task)


class Router:
    """A client that follows MOVED and ASK, and repeats after TRYAGAIN."""

    def __init__(self, port):
        self.port, self.connections, self.redirects = port, {}, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for connection in self.connections.values():
            connection.close()

    def connection(self, port):
        if port not in self.connections:
            self.connections[port] = Connection(port)
        return self.connections[port]

    def __call__(self, *words):
        reply = self.connection(self.port)(*words)
        while isinstance(reply, Error) and reply.text.startswith(("MOVED", "ASK", "TRYAGAIN")):
            kind, port = reply.text.split()[0], reply.text.rpartition(":")[2]
            self.redirects.append(kind)
            if kind == "ASK":
                reply = self.connection(int(port)).pipeline([["ASKING"], words])[1]
            else:
                self.port = int(port) if kind == "MOVED" else self.port
                reply = self.connection(self.port)(*words)
        return reply
