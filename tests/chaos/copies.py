"""Reads every node's keys, to compare replicas with their masters."""

from chaos.history import tokens_in
from support.resp import Connection, Error

BATCH = 1000


class Unsettled(Exception):
    """It may pass: a slow machine can cause a failover of its own."""


def answers(client, commands):
    replies = []
    for first in range(0, len(commands), BATCH):
        replies += client.pipeline(commands[first : first + BATCH])
    if error := next((reply for reply in replies if isinstance(reply, Error)), None):
        raise Unsettled(error.text)
    return replies


def contents(node):
    """Each key's tokens."""
    try:
        with Connection(node.port) as client:
            client("READONLY")
            keys = [key.decode() for key in answers(client, [("KEYS", "*")])[0]]
            values = answers(
                client, [("LRANGE", k, 0, -1) if ":queue" in k else ("GET", k) for k in keys]
            )
    except (OSError, Unsettled) as error:
        raise Unsettled(f"{node} cannot be read: {error}") from None
    joined = (b"".join(value) if isinstance(value, list) else value for value in values)
    return dict(zip(keys, map(tokens_in, joined), strict=True))


def agreed_contents(shard):
    first, *others = shard.nodes
    expected = contents(first)
    for node in others:
        if (found := contents(node)) != expected:
            key = min(k for k in expected.keys() | found.keys() if found.get(k) != expected.get(k))
            raise Unsettled(
                f"{key} is {expected.get(key)} on {first}, but {found.get(key)} on {node}"
            )
    return expected


def all_data(fleet):
    """Raises Unsettled unless each key is in one shard, and the same on all of its nodes."""
    data = {}
    for shard in fleet.shards:
        found = agreed_contents(shard)
        if doubles := data.keys() & found.keys():
            raise Unsettled(f"{min(doubles)} is in two shards")
        data |= found
    return data
