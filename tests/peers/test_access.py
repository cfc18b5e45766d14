"""Generated users are described, and generated commands judged, as Redis does it."""

import os
import random

import pytest

from generators import families
from generators.grammar import generate
from support.resp import Error

SEED = int(os.environ.get("SEED", "1"))
STEPS = int(os.environ.get("STEPS", "15000"))

COMMANDS = ["get", "GETEX", "set", "del", "xinfo", "xinfo|stream", "object|encoding", "eval"]
COMMANDS += ["publish", "nothing", "xinfo|nothing", "get|string1", "select|0", "get|", "a|b|c"]
CATEGORIES = ["all", "all", "read", "write", "fast", "slow", "Hash", "keyspace", "dangerous", "no"]
PATTERNS = ["*1", "*[0-3]", "s*", "[h-l]*", "shared?", "z*2", "a b"]
USER_RULES = ["on", "OFF", "nopass", "resetpass", ">a", ">b", "<a", "#" + "0" * 64, "!1", ""]
USER_RULES += ["clearselectors", "reset", "skip-sanitize-payload", "sanitize-payload", "(", ")"]
WORDS = ["allkeys", "resetkeys", "resetkeys", "~*", "%R~*", "allchannels", "resetchannels", "&*"]
WORDS += ["allcommands", "allcommands", "nocommands", "what"]


def selector_rule(rng):
    return rng.choice(
        [
            rng.choice("+-") + rng.choice(COMMANDS),
            rng.choice("++-") + "@" + rng.choice(CATEGORIES),
            rng.choice(["~", "~", "%R~", "%w~", "%RW~", "%~", "%RR~"]) + rng.choice(PATTERNS),
            "&" + rng.choice(PATTERNS),
            rng.choice(WORDS),
        ]
    )


def rules(rng):
    if rng.random() < 0.2:
        selector = "(" + " ".join(selector_rule(rng) for _ in range(rng.randrange(5))) + ")"
        return rng.choice([[selector], selector.split()])
    return [rng.choice(USER_RULES) if rng.random() < 0.2 else selector_rule(rng) for _ in range(2)]


def channel_call(rng):
    verb = rng.choice(
        ["PUBLISH", "SPUBLISH", "SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE", "UNSUBSCRIBE"]
    )
    return [verb, *rng.choices([*PATTERNS, "s1", "h"], k=2)]


def is_comparable(ours, theirs, words):
    """Redis guesses at keys that cannot be found. Here such a call just gets its own error."""
    found = ours("COMMAND", "GETKEYS", *words)
    if found in ([], Error("ERR Invalid arguments specified for command")):
        return False
    return not isinstance(theirs("ACL", "DRYRUN", "default", *words), Error)


@pytest.mark.parametrize(("protocol", "channels"), [(2, "resetchannels"), (3, "allchannels")])
def test_users_agree(start, protocol, channels):
    ours, theirs = (
        start(p, acl_pubsub_default=channels).connect(protocol) for p in (None, "redis")
    )
    rng = random.Random(f"{SEED} {protocol}")
    # Redis puts the commands of vector sets in no category.
    chosen = [family for name, family in families().items() if name != "vector_sets"]
    calls = [words for words, _ in generate(chosen, rng, STEPS // 2)]
    calls = [words for words in calls if is_comparable(ours, theirs, words)]
    for first in range(0, len(calls), 10):
        steps = [["SETUSER", "u", *rules(rng)], ["SETUSER", "u"], ["GETUSER", "u"], ["LIST"]]
        steps += [["DRYRUN", "u", *w] for w in [*calls[first : first + 10], channel_call(rng)]]
        for client in (ours, theirs):
            client.send_all(["ACL", *words] for words in steps)
        for words in steps:
            assert ours.read_typed() == theirs.read_typed(), str(words)[:500]


def test_categories_agree(start):
    ours, theirs = start().connect(), start("redis").connect()

    def members(client, category):
        return set(client("ACL", "CAT", category))

    shared = set.intersection(*(members(c, "fast") | members(c, "slow") for c in (ours, theirs)))
    for category in set(ours("ACL", "CAT")) - {
        b"bloom",
        b"cuckoo",
        b"cms",
        b"topk",
        b"tdigest",
        b"vectorset",
        b"json",
        b"timeseries",
    }:
        assert members(ours, category) & shared == members(theirs, category) & shared, category
