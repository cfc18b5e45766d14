"""A group's member answers SENTINEL as a stock Sentinel does."""

import re
from contextlib import ExitStack

from support.replication import SERVICE, follow, info, sentinel
from support.server import wait_until

NAMING = ["MASTER", "REPLICAS", "SLAVES", "SENTINELS", "GET-MASTER-ADDR-BY-NAME", "CKQUORUM"]
BEFORE_PORTS = [b"name", b"port", b"master-port", b"127.0.0.1"]  # Elsewhere it would be chance.
QUESTIONS = [
    *([word, name] for word in NAMING for name in (SERVICE, SERVICE.upper())),
    *([word] for word in [*NAMING, "FAILOVER", "RESET", "MASTERS", "MYID", "NOTHING"]),
    *([word, "other"] for word in ["FAILOVER", "RESET", "MASTERS", "MYID"]),
    [],
]


def shape(reply, ports, has_port=False):
    """Keeps the types, the words and their order. Numbers go, but for the ports that are named."""
    value = reply.value
    if isinstance(value, tuple):
        pairs = zip([None, *(item.value for item in value[:-1])], value, strict=False)
        value = [shape(item, ports, before in BEFORE_PORTS) for before, item in pairs]
    elif isinstance(value, bytes):
        value = re.sub(r"^[0-9a-f]{40}$", "ID", value.decode())
        value = re.sub(r"(?<![\d.])\d+$", lambda port: ports[port[0]] if has_port else "N", value)
    elif reply.kind == "+":
        value = value.split()[0]
    return reply.kind, value


def observe(server, ports):
    def ask(client, words):
        client.send("SENTINEL", *words)
        return shape(client.read_typed(), ports)

    clients = {protocol: server.connect(protocol) for protocol in (2, 3)}
    return {(p, *words): ask(clients[p], words) for p in clients for words in QUESTIONS}


def is_well(server):
    with server.connect(3) as client:
        others = client("SENTINEL", "REPLICAS", SERVICE) + client("SENTINEL", "SENTINELS", SERVICE)
    flags = [fields[b"flags"] for fields in others]
    return flags == [b"slave", b"sentinel"] and others[0][b"master-link-status"] == b"ok"


def fail_over(server, ports):
    """The reply, the announcement, and the reply to RESET."""
    client, listener = server.connect(), server.connect()
    listener("SUBSCRIBE", "+switch-master")
    reply = client("SENTINEL", "FAILOVER", SERVICE)
    words = listener.read()[2].decode().split()
    news = [ports.get(word, word) for word in words]
    return reply, news, client("SENTINEL", "RESET", SERVICE[:3] + "*")


def test_replies_have_sentinels_types_fields_and_errors(start, new_group, tmp_path):
    master = start("redis", repl_diskless_sync_delay=0)
    replica = follow(start("redis"), master)
    wait_until(lambda: info(replica)["master_link_status"] == "up")
    theirs, other = (sentinel(tmp_path / name, master, 30_000) for name in ("one", "two"))
    with ExitStack() as running:
        for each in (theirs, other):
            running.callback(each.start().stop)
        ours, second = new_group(cluster_group=SERVICE).form(2).members
        wait_until(lambda: is_well(theirs) and is_well(ours))
        ports = {str(each.port): "master" for each in (master, ours)}
        ports |= {str(each.port): "other" for each in (replica, other, second)}
        assert observe(ours, ports) == observe(theirs, ports)
        assert fail_over(ours, ports) == fail_over(theirs, ports)
