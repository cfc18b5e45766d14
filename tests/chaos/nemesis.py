"""Deals faults in several lanes at once, so that they overlap.

Each lane has its own stream of random numbers. A seed thus repeats the kind of run, but not its
every step: what a fault meets depends on timing.
"""

import contextlib
import functools
import math
import threading
from dataclasses import dataclass

from chaos import faults
from chaos.fleet import Shard


@dataclass(eq=False)
class Fault:
    kind: str
    shard: Shard | None
    nodes: tuple
    began: float
    ended: float = math.inf


class Nemesis:
    def __init__(self, fleet, deck):
        self.fleet, self.deck, self.dealt, self.stop = fleet, deck, [], threading.Event()
        # No fault of a shard begins while another thread has its turn.
        self.turns = {shard: threading.RLock() for shard in fleet.shards}

    def lanes(self):
        """Functions of a Random, each of which deals faults until `stop` is set."""
        lanes = [functools.partial(self.harass, shard) for shard in self.fleet.shards]
        lanes += [self.pile_on] * len(self.fleet.shards)
        lanes.append(functools.partial(self.repeat, faults.upset_etcd, 4))
        if self.fleet.has_slots and len(self.fleet.shards) > 1:
            lanes.append(functools.partial(self.repeat, faults.move_slot, 1))
        return lanes

    def wait(self, node_timeouts):
        """Returns whether to go on."""
        return not self.stop.wait(node_timeouts * self.fleet.node_timeout)

    def strike(self, rng, shard):
        rng.choice(self.deck)(self, rng, shard)

    def harass(self, shard, rng):
        """Lets the shard recover, for a while, and its clients work, before each fault."""
        while self.wait(rng.uniform(0.1, 0.8)):
            self.strike(rng, shard)
            for _ in range(50):
                if not shard.ailment() or not self.wait(0.1):
                    break

    def pile_on(self, rng):
        while self.wait(rng.uniform(0, 3)):
            self.strike(rng, rng.choice(self.fleet.shards))

    def repeat(self, fault, longest_pause, rng):
        while self.wait(rng.uniform(0, longest_pause)):
            fault(self, rng)

    @contextlib.contextmanager
    def fault(self, kind, *nodes, detail=""):
        text = " ".join(filter(None, [kind, *map(str, nodes), detail]))
        shard = self.fleet.shard_with(nodes[0]) if nodes else None
        with self.turns.get(shard, contextlib.nullcontext()):
            self.dealt.append(fault := Fault(kind, shard, nodes, self.fleet.now()))
        self.fleet.note(f"begin {text}")
        try:
            yield
        finally:
            fault.ended = self.fleet.now()
            self.fleet.note(f"end {text}")

    @contextlib.contextmanager
    def sparing(self, shard):
        """No other fault of the shard begins until it has recovered from this one."""
        with self.turns[shard]:
            yield
            while shard.ailment() and self.wait(0.1):
                pass

    def may_lose_a_copy(self, shard):
        """The caller has the shard's turn. The aftermath of a fault may not show at once."""
        lately = self.fleet.now() - self.fleet.node_timeout / 10
        is_quiet = not any(fault.shard is shard and fault.ended > lately for fault in self.dealt)
        return shard.plan.min_replicas_to_write > 0 and is_quiet and not shard.ailment()

    def cause_of(self, failover):
        """Where faults overlap this is a guess: an order that is under way in the shard, or else
        the old master's latest trouble. An etcd in trouble can put off the effect."""
        shard, requests, troubles = self.fleet.shard_with(failover.new), [], []
        for fault in self.dealt:
            age = (failover.time - fault.ended) / self.fleet.node_timeout
            if fault.began > failover.time or fault.kind == "cut from etcd":
                continue
            if fault.kind.endswith("failover"):
                requests += [fault.kind] * (fault.shard is shard and age < 0.3)
            else:
                troubles += [fault.kind] * (failover.old in fault.nodes and age < 3)
        return (requests or troubles or ["something else"])[-1]
