"""The same generated commands go to Cinnabar and to Redis, and the replies must agree.

SEED and STEPS in the environment choose another run or a longer one.
"""

import os
import random
import re
from collections import Counter, defaultdict

import pytest

from generators import families
from generators.grammar import Pattern, generate

FAMILIES = families()
SEED = int(os.environ.get("SEED", "1"))
STEPS = int(os.environ.get("STEPS", "15000"))
BATCH = 200
LENGTHS = {"string": "STRLEN", "list": "LLEN", "set": "SCARD", "zset": "ZCARD", "hash": "HLEN"}


def compare(ours, theirs, steps):
    for first in range(0, len(steps), BATCH):
        batch = steps[first : first + BATCH]
        for client in (ours, theirs):
            client.send_all(words for words, _ in batch)
        for number, (words, view) in enumerate(batch, first):
            got, expected = ours.read_typed(), theirs.read_typed()
            assert not view or view(got) == view(expected), f"step {number}: {str(words)[:500]}"


def dump_steps(client):
    dumps = {kind: dump for family in FAMILIES.values() for kind, dump in family.dumps.items()}
    for key in sorted(client("KEYS", "*")):
        dump = dumps[client("TYPE", key)]
        dump = Pattern(dump) if isinstance(dump, str) else dump
        yield [key if word == "key" else word for word in dump.text.split()], dump.view


def key_sizes(client):
    """INFO keysizes, worked out key by key: Redis's own counts go wrong after some bit writes."""
    sizes = defaultdict(Counter)
    for key in client("KEYS", "*"):
        if (kind := client("TYPE", key)) in LENGTHS:
            name = {"string": "strings_sizes", "hash": "hashes_items"}.get(kind, f"{kind}s_items")
            sizes[name][1 << client(LENGTHS[kind], key).bit_length() >> 1] += 1

    def label(size):
        return f"{size >> 20}M" if size >> 20 else f"{size >> 10}K" if size >> 10 else size

    return {n: ",".join(f"{label(s)}={c[s]}" for s in sorted(c)) for n, c in sizes.items()}


@pytest.mark.parametrize("protocol", [2, 3])
@pytest.mark.parametrize("name", [*FAMILIES, "all"])
def test_replies_agree(start, name, protocol):
    chosen = list(FAMILIES.values()) if name == "all" else [FAMILIES[name]]
    # One protocol runs with low limits, so that collections often change their encoding.
    settings = {k: v for family in chosen for k, v in family.settings.items() if protocol == 3}
    ours, theirs = (start(peer, **settings).connect(protocol) for peer in (None, "redis"))
    rng = random.Random(f"{SEED} {name} {protocol}")
    for _ in range(10):
        compare(ours, theirs, list(generate(chosen, rng, STEPS // 10)))
        compare(ours, theirs, list(dump_steps(theirs)))
        database = re.search(r" db=(\d+)", ours("CLIENT", "INFO").decode())[1]
        prefix = f"db{database}_distrib_"
        sizes = ours.info("keysizes").items()
        counted = {n.removeprefix(prefix): v for n, v in sizes if n.startswith(prefix)}
        assert counted == key_sizes(ours)


def events_of(server, steps):
    """For each step, the keyspace events that it raised."""
    client, listener = server.connect(), server.connect()
    listener("PSUBSCRIBE", "*")
    for first in range(0, len(steps), BATCH):
        batch = steps[first : first + BATCH]
        client.pipeline([part for words in batch for part in (words, ("PUBLISH", "end", ""))])
        for _ in batch:
            yield list(iter(lambda: listener.read()[2:], [b"end", b""]))


def test_keyspace_events_agree(start):
    chosen = [family for name, family in FAMILIES.items() if name != "transactions"]
    steps = [words for words, _ in generate(chosen, random.Random(SEED), STEPS)]
    servers = (start(peer, notify_keyspace_events="AKEnocSTIV") for peer in (None, "redis"))
    for words, ours, theirs in zip(steps, *(events_of(s, steps) for s in servers), strict=True):
        assert ours == theirs, str(words)[:500]
