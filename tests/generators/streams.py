from generators.grammar import Family, Pattern, keys_named, value
from support.resp import Typed

key = keys_named("stream", 3)
LARGEST = 2**64 - 1
FUTURE = 10**13  # After an entry of this time, * gives the same ID everywhere, and nothing lapses.

# These depend on the clock, or on how a server lays a stream out.
UNSHARED = {b"idle", b"inactive", b"seen-time", b"active-time", b"radix-tree-keys"}
UNSHARED |= {b"radix-tree-nodes"}


def entry_id(rng):
    """From a small space, so that IDs often name entries that exist."""
    return rng.choices(
        [f"{rng.randrange(8)}-{rng.randrange(6)}", rng.randrange(9), f"1-{LARGEST}"], [30, 5, 1]
    )[0]


def new_id(rng):
    ms = rng.randrange(8)
    return rng.choices([f"{ms}-*", entry_id(rng), f"{LARGEST}-{LARGEST}"], [400, 100, 1])[0]


def bound(rng):
    return rng.choice(["-", "+", entry_id(rng), entry_id(rng), f"({entry_id(rng)}"])


def fields(rng):
    names = rng.choice([["a"], ["a"], ["a", 7], ["b", "a"], [value(rng)]])
    numbers = [-(10**17) + 1, 10**18 - 1, 10**18, -1, "007"]
    return [word for name in names for word in (name, rng.choice([value(rng), *numbers]))]


def counted_ids(rng):
    count = rng.randrange(1, 6)
    return [count, *(entry_id(rng) for _ in range(count))]


def streams_from(*symbols):
    def streams(rng):
        count = rng.choice([1, 1, 1, 2, 3])
        ids = [rng.choice([entry_id(rng), *symbols]) for _ in range(count)]
        return [*(key(rng) for _ in ids), *ids]

    return streams


def timeless(reply):
    """Keeps only the sign of a time: a named one, or the last but one of a pending entry."""
    if not isinstance(reply.value, tuple):
        return reply
    items = [timeless(item) for item in reply.value]
    is_pending = len(items) in (3, 4) and items[-1].kind == items[-2].kind == ":"
    for at in range(1, len(items)):
        name = items[at - 1].value if items[at - 1].kind == "$" else None
        if items[at].kind == ":" and (name in UNSHARED or (is_pending and at == len(items) - 2)):
            items[at] = Typed(":", min(items[at].value, 0))
    return Typed(reply.kind, items)


POLICY = "[KEEPREF | DELREF | ACKED]"
TRIM = "<MAXLEN [=] length | MINID [=] id>"
CLAIM = "IDLE long-ago | TIME 5 | RETRYCOUNT count | FORCE | FORCE | JUSTID | LASTID id"
IDMP = "<IDMP producer iid | IDMPAUTO producer>"

FAMILY = Family(
    words={
        "key": key,
        "id": entry_id,
        "new-id": new_id,
        "bound": bound,
        "fields": fields,
        "counted-ids": counted_ids,
        "length": lambda rng: rng.randrange(20),
        "group": lambda rng: rng.choice(["g", "g", "g", "h"]),
        "consumer": lambda rng: rng.choice(["ann", "bob", ""]),
        "min-idle": lambda rng: rng.choice([0, 0, 10**8]),
        "long-ago": lambda rng: 10**9,
        "future-key": lambda rng: "future",
        "future-id": lambda rng: f"{FUTURE}-{rng.choice([0, 1, rng.randrange(300)])}",
        "producer": lambda rng: rng.choices(["p", "q", 7, ""], [9, 9, 3, 1])[0],
        "iid": lambda rng: rng.choice(["", *range(12)]),
        "few-fields": lambda rng: rng.choices("ab", k=rng.choice([2, 4])),
        "streams": streams_from("$", "+", 0),
        "group-streams": streams_from(">", ">", ">", 0),
    },
    patterns=[
        Pattern("XADD key new-id fields", weight=14),
        Pattern(f"XADD key [NOMKSTREAM] {POLICY} {TRIM} new-id fields"),
        # Damage could send * to a stream where the clock decides what it means.
        Pattern(
            f"XADD future-key {FUTURE}-* few-fields ; "
            f"XADD future-key {IDMP} [MAXLEN length] <* | * | * | id> few-fields",
            weight=3,
            sturdy=True,
        ),
        "XIDMPRECORD future-key producer iid future-id",
        Pattern(
            "XCFGSET <key | future-key> [IDMP-DURATION count] [IDMP-MAXSIZE count]", weight=0.3
        ),
        Pattern("XINFO STREAM future-key", timeless, 0.5),
        Pattern(f"XTRIM key {TRIM} {POLICY}", weight=0.5),
        Pattern("XSETID key id [ENTRIESADDED length] [MAXDELETEDID id]", weight=0.5),
        Pattern("DEL key", weight=0.3),
        "XLEN key",
        Pattern("<XRANGE | XREVRANGE> key bound bound [COUNT count]", weight=2),
        "XDEL key <id ...>",
        f"XDELEX key {POLICY} IDS counted-ids",
        f"XACKDEL key group {POLICY} IDS counted-ids",
        "XACK key group <id ...>",
        "XNACK key group <SILENT | FAIL | FATAL> IDS counted-ids [RETRYCOUNT count] [FORCE]",
        "XREAD [COUNT count] STREAMS streams",
        Pattern(
            "XREADGROUP GROUP group consumer [COUNT count] [NOACK] STREAMS group-streams", weight=4
        ),
        Pattern("XGROUP CREATE key group <id | 0 | $> [MKSTREAM] [ENTRIESREAD count]", weight=2),
        "XGROUP SETID key group <id | 0 | $> [ENTRIESREAD count]",
        Pattern("XGROUP DESTROY key group", weight=0.2),
        "XGROUP <CREATECONSUMER | DELCONSUMER> key group consumer",
        Pattern("XPENDING key group [[IDLE 100000000] bound bound count [consumer]]", timeless, 2),
        # Damage could ask for an idle time so short that the answer depends on the clock.
        Pattern(
            f"XCLAIM key group consumer min-idle <id ...> [{CLAIM} ...]", weight=2, sturdy=True
        ),
        Pattern(
            "XREADGROUP GROUP group consumer [COUNT count] CLAIM min-idle [NOACK] "
            "STREAMS group-streams",
            timeless,
            weight=2,
            sturdy=True,
        ),
        Pattern("XAUTOCLAIM key group consumer min-idle bound [COUNT count] [JUSTID]", sturdy=True),
        Pattern("XINFO STREAM key [FULL [COUNT count]]", timeless, 2),
        Pattern("XINFO GROUPS key", weight=2),
        Pattern("XINFO CONSUMERS key group", timeless),
    ],
    dumps={"stream": Pattern("XINFO STREAM key FULL COUNT 0", timeless)},
    settings={"stream-node-max-entries": 3},
)
