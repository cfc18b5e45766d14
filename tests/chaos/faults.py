"""What is done to the fleet. Each fault is undone by the time that its function returns.

The rule for kills: a shard must keep an intact, eligible copy. So a node loses its data only in a
shard that is whole and has no other fault, and whose eligible list cannot empty. If lossless, any
fault may then come on top. Otherwise none does, since a restarted master waits only so long.
"""

import contextlib
import socket
from collections import Counter

from support.cluster import slot_of
from support.links import DEAF, ETCD, HOST, PEERS, REFUSED, SILENT
from support.resp import Error
from support.server import frozen

# Lengths, in node timeouts. A promise lasts for half of one at most.
BRIEF, PAST_PROMISE, PAST_TIMEOUT, PAST_HOLDING = (0.05, 0.4), (0.5, 1.1), (1.3, 2.2), (2.2, 3.5)
LENGTHS = [BRIEF, PAST_PROMISE, PAST_PROMISE, *[PAST_TIMEOUT] * 4, PAST_HOLDING]
WAYS = [SILENT, SILENT, DEAF, REFUSED]


def length(rng):
    return rng.uniform(*rng.choice(LENGTHS))


def victim(fleet, rng, shard):
    """The master, more often than not."""
    anyone = rng.choice(shard.nodes)
    return fleet.master_of(shard) if rng.random() < 0.6 else anyone


@contextlib.contextmanager
def claimed(node):
    """Says whether the node's process is free to be killed or frozen."""
    is_free = node.claim.acquire(blocking=False)
    try:
        yield is_free
    finally:
        if is_free:
            node.claim.release()


@contextlib.contextmanager
def reserved(*ports):
    """Keeps other tests on the machine from a dead process's ports, which still refuse callers."""
    with contextlib.ExitStack() as stack:
        for port in ports:
            holder = stack.enter_context(socket.socket())
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind((HOST, port))
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
        yield


# Faults of one shard


def kill(nemesis, rng, shard):
    node, downtime = victim(nemesis.fleet, rng, shard), rng.choice([0, length(rng)])
    wipes, has_log = rng.random() < 0.4, shard.plan.appendonly == "yes"
    if rng.random() < 0.3:  # It may die while it saves, or come back with an old snapshot.
        node.ask("BGREWRITEAOF" if has_log else "BGSAVE", timeout=0.1)
    with claimed(node) as is_free, contextlib.ExitStack() as stack:
        with nemesis.turns[shard]:
            may_lose = nemesis.may_lose_a_copy(shard)
            if not is_free or not (may_lose or has_log):
                return
            wipes &= may_lose
            stack.enter_context(nemesis.fault("kill and wipe" if wipes else "kill", node))
            node.kill()
            if (wipes or not has_log) and not nemesis.fleet.is_lossless:
                stack.enter_context(nemesis.sparing(shard))
        if wipes:
            node.wipe()
        with reserved(node.port):
            nemesis.wait(downtime)
        nemesis.fleet.note(f"{node} restarts")
        node.server.start()


def freeze(nemesis, rng, shard):
    node, duration = victim(nemesis.fleet, rng, shard), length(rng)
    with claimed(node) as is_free:
        if is_free:
            with nemesis.fault("freeze", node), frozen(node.server.process):
                nemesis.wait(duration)


def cut(nemesis, rng, kind, node, *others):
    how, duration = rng.choice(WAYS), length(rng)
    involved = [other for other in others if other not in (PEERS, ETCD)]
    with (
        nemesis.fault(kind, node, *involved, detail=how),
        nemesis.fleet.network.cut(node, *others, how=how),
    ):
        nemesis.wait(duration)


def cut_from_peers(nemesis, rng, shard):
    cut(nemesis, rng, "cut from peers", victim(nemesis.fleet, rng, shard), PEERS)


def cut_from_etcd(nemesis, rng, shard):
    cut(nemesis, rng, "cut from etcd", rng.choice(shard.nodes), ETCD)


def cut_from_both(nemesis, rng, shard):
    cut(nemesis, rng, "cut from both", victim(nemesis.fleet, rng, shard), PEERS, ETCD)


def cut_one_pair(nemesis, rng, shard):
    pair = [nemesis.fleet.master_of(shard), replica_of(nemesis.fleet, rng, shard)]
    cut(nemesis, rng, "cut of one pair", *rng.sample(pair, 2))


def replica_of(fleet, rng, shard):
    master = fleet.master_of(shard)
    return rng.choice([node for node in shard.nodes if node is not master])


def fail_over(nemesis, rng, shard, is_forced):
    """It may be refused, or go unanswered."""
    kind, node, words = nemesis.fleet.order_for(
        shard, replica_of(nemesis.fleet, rng, shard), is_forced
    )
    with nemesis.fault(kind, node):
        reply = node.ask(*words, timeout=3 * nemesis.fleet.node_timeout)
        nemesis.fleet.note(f"{node} answers {reply}")


def planned_failover(nemesis, rng, shard):
    fail_over(nemesis, rng, shard, is_forced=False)


def forced_failover(nemesis, rng, shard):
    fail_over(nemesis, rng, shard, is_forced=True)


OF_A_SHARD = [
    *(kill, kill, kill, freeze, freeze, cut_from_peers, cut_from_etcd, cut_from_both),
    *(cut_one_pair, planned_failover, forced_failover),
]

# Faults of the whole fleet


@contextlib.contextmanager
def killed(member):
    member.stop()
    try:
        with reserved(member.port, member.peer_port):
            yield
    finally:
        member.launch()


def upset_etcd(nemesis, rng):
    etcd, duration = nemesis.fleet.etcd.start(), length(rng)
    leader = etcd.leader()
    followers = rng.sample([member for member in etcd.members if member is not leader], 2)
    whom, members = rng.choice(
        [
            *[("a follower", followers[:1]), ("the leader", [leader])] * 2,
            ("a quorum", rng.choice([followers, [leader, followers[0]], etcd.members])),
        ]
    )
    kills = rng.random() < 0.5
    with contextlib.ExitStack() as stack:
        stack.enter_context(nemesis.fault(f"etcd: {'kill' if kills else 'freeze'} {whom}"))
        for member in members:
            stack.enter_context(killed(member) if kills else frozen(member.process))
        nemesis.wait(duration)


def move_slot(nemesis, rng):
    """From a shard that has busy slots to spare, so that none is left idle."""
    fleet = nemesis.fleet
    owners = {tag: fleet.shard_of(tag) for tag in fleet.tags}
    wealth = Counter(owners.values())
    tag = rng.choice([tag for tag, shard in owners.items() if wealth[shard] > 1])
    target = fleet.master_of(rng.choice([s for s in fleet.shards if s is not owners[tag]]))
    with nemesis.fault("slot move", detail=f"of {{{tag}}} to {target}"):
        reply = target.ask("CLUSTER", "MIGRATION", "IMPORT", slot_of(tag), slot_of(tag))
        if isinstance(reply, Error):
            fleet.note(f"{target} answers {reply}")
    # A move is over in milliseconds, so chance alone would seldom interrupt one.
    if rng.random() < 0.4 and nemesis.wait(rng.uniform(0, 0.01)):
        nemesis.strike(rng, rng.choice([owners[tag], fleet.shard_with(target)]))
