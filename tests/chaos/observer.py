"""Follows the map in etcd, revision by revision, so that no change of master goes uncounted."""

import base64
import contextlib
import http.client
import itertools
import json
import threading
from typing import NamedTuple

from support.etcd import to_base64
from support.server import wait_until

PREFIX, PREFIX_END = "/cinnabar/", "/cinnabar0"


class Failover(NamedTuple):
    time: float
    old: object
    new: object


def slot_ranges(shard):
    bounds = (word.split("-") for word in shard["slots"].split())
    return [range(int(ends[0]), int(ends[-1]) + 1) for ends in bounds]


def has_slot(shard, slot):
    return any(slot in slots for slots in slot_ranges(shard))


class Observer:
    """It reaches etcd directly, and lags only while etcd itself is in trouble."""

    def __init__(self, fleet):
        self.fleet, self.failovers, self.slots_moved = fleet, [], 0
        self.nodes = {node.id: node for node in fleet.nodes}
        self.shards, self.eligible = {}, {}
        self.range = {"key": to_base64(PREFIX), "range_end": to_base64(PREFIX_END)}
        self.stop, self.thread = threading.Event(), threading.Thread(target=self.watch, daemon=True)

    def __enter__(self):
        found = wait_until(self.read_all)
        self.revision = int(found["header"]["revision"])
        self.take(found["kvs"])
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.stop.set()
        self.thread.join()

    def read_all(self):
        with contextlib.suppress(OSError, http.client.HTTPException):
            return self.fleet.etcd.leader().call("kv/range", timeout=2, **self.range)

    def watch(self):
        """Silence may be a frozen member's, so it goes on to the next."""
        members = itertools.cycle(self.fleet.etcd.members)
        while not self.stop.wait(0.01):
            request = self.range | {"start_revision": self.revision + 1}
            with (
                contextlib.suppress(OSError, http.client.HTTPException, json.JSONDecodeError),
                next(members).post("watch", timeout=0.3, create_request=request) as lines,
            ):
                for line in lines:
                    events = json.loads(line).get("result", {}).get("events", [])
                    self.take([event["kv"] for event in events])

    def take(self, pairs):
        shards = dict(self.shards)  # Other threads must not see half of a slot's move.
        for pair in pairs:
            self.revision = max(self.revision, int(pair["mod_revision"]))
            folder, name = base64.b64decode(pair["key"]).decode().split("/")[-2:]
            if folder not in ("shards", "nodes") or "value" not in pair:
                continue
            record = json.loads(base64.b64decode(pair["value"]))
            if folder == "shards":
                self.compare(shards.get(name, record), record)
                shards[name] = record
            elif self.eligible.get(name) != record.get("eligible"):
                self.eligible[name] = record.get("eligible")
                self.fleet.note(f"etcd: {self.nodes[name]} eligible: {self.eligible[name]}")
        self.shards = shards

    def compare(self, before, after):
        old, new = self.nodes[before["master"]], self.nodes[after["master"]]
        if old is not new:
            self.failovers.append(Failover(self.fleet.now(), old, new))
            self.fleet.note(f"etcd: {new} replaces {old}, in epoch {after['epoch']}")
        if gained := set().union(*slot_ranges(after)).difference(*slot_ranges(before)):
            self.slots_moved += len(gained)
            self.fleet.note(f"etcd: {new} gains slots {sorted(gained)}")

    def masters(self):
        return [self.nodes[shard["master"]] for shard in self.shards.values()]

    def owner_of(self, slot):
        (owner,) = (s["master"] for s in self.shards.values() if has_slot(s, slot))
        return self.nodes[owner]
