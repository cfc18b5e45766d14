"""What is done to the servers while the clients work. Each is tallied under its name."""

import time

from soak.pair import ask, check_health, configure
from support.logs import await_rewrite
from support.replication import info, position
from support.resp import Connection
from support.server import frozen, wait_until


def request(server, command):
    """It may be refused, as when it is under way already."""
    with Connection(server.port) as client:
        return client(command)


def snapshot_requests(pair, rng):
    request(rng.choice(list(pair)), "BGSAVE")


def rewrite_requests(pair, rng):
    request(rng.choice(list(pair)), "BGREWRITEAOF")


def sync_policy_changes(pair, rng):
    configure(rng.choice(list(pair)), appendfsync=rng.choice(["always", "everysec", "no"]))


def replica_log_switches(pair, rng):
    """Without a log, it restarts from its snapshot and asks only for what came after."""
    configure(pair.replica, appendonly=rng.choice(["yes", "no"]))


def client_cuts(pair, rng):
    with pair.disturbance():
        ask(pair.master, "CLIENT", "KILL", "TYPE", rng.choice(["normal", "pubsub"]))


def link_cuts(pair, rng):
    server, other_end = rng.choice([(pair.master, "replica"), (pair.replica, "master")])
    ask(server, "CLIENT", "KILL", "TYPE", other_end)


def replica_stalls(pair, rng):
    with frozen(pair.replica.process):
        time.sleep(rng.random() / 2)


def failovers(pair, rng):
    """The heir's log must be whole, because it may be killed next."""
    wait_until(lambda: is_following(pair))
    configure(pair.replica, appendonly="yes")
    with Connection(pair.replica.port) as client:
        assert await_rewrite(client) == "ok"
    wait_until(lambda: request(pair.master, "FAILOVER") == "OK")  # The link may just have been cut.
    wait_until(lambda: info(pair.master)["master_failover_state"] == "no-failover")
    pair.master, pair.replica = pair.replica, pair.master
    pair.note_roles()
    assert [info(server)["role"] for server in pair] == ["master", "slave"]


def is_following(pair):
    theirs = position(pair.replica)
    return theirs and theirs[0] == position(pair.master)[0]


def restart(pair, server, end):
    check_health(server)
    pair.collect_counters(server)
    with pair.disturbance():
        end()
        server.start()


def kill(pair, server, rng):
    """Often in the middle of a snapshot or a rewrite."""
    request(server, rng.choice(["BGSAVE", "BGREWRITEAOF", "PING"]))
    time.sleep(rng.random() / 20)
    restart(pair, server, server.kill)


def master_kills(pair, rng):
    kill(pair, pair.master, rng)


def replica_kills(pair, rng):
    kill(pair, pair.replica, rng)


def master_shutdowns(pair, rng):
    restart(pair, pair.master, pair.master.stop)


GENTLE = [
    snapshot_requests,
    rewrite_requests,
    sync_policy_changes,
    replica_log_switches,
    client_cuts,
    link_cuts,
    replica_stalls,
    failovers,
]
FATAL = [master_kills, replica_kills, master_shutdowns]
