from generators.grammar import Family, Pattern, unordered_pairs
from generators.hashes import FAMILY as HASHES
from generators.hashes import field_name, short_value, words_for
from support.resp import Typed


def counted(*makers):
    def make(rng):
        count = rng.choice([1, 1, 2, 5])
        return [count, *(maker(rng) for _ in range(count) for maker in makers)]

    return make


def roughly(reply):
    """Times near now depend on when they were set or asked for. The far future is exact."""
    if reply.kind != "*":
        return reply
    far = (range(4 * 10**9, 4 * 10**9 + 99), range(4 * 10**12, 4 * 10**12 + 10**5))
    return [
        item if any(item.value in times for times in far) else Typed(":", min(item.value, 0))
        for item in reply.value
    ]


def having(*options):
    wanted = set(options)
    return lambda words: wanted <= {str(word).upper() for word in words}


def has_stray_nx(words):
    return b"NX" in words


ABSOLUTE = "EXAT unix-seconds | PXAT unix-ms"
RELATIVE = "EX seconds | PX long-ms"

# Two relative deadlines compare by the clock, so GT and LT come with absolute ones only.
FAMILY = Family(
    words=words_for("hash")
    | {
        "fields": counted(field_name),
        "pairs": counted(field_name, short_value),
        "long-ms": lambda rng: rng.randrange(10**8, 10**9),
    },
    patterns=[
        Pattern("HSET key <field short ...>", weight=2),
        "<HINCRBY | HINCRBYFLOAT> key field index",
        Pattern("<DEL key | HDEL key field | COPY key key REPLACE>", weight=0.5),
        Pattern(
            "<HEXPIREAT key unix-seconds | HPEXPIREAT key unix-ms> [NX | XX | GT | LT]"
            " FIELDS fields [NX | GT]",
            weight=3,
            unless=having("XX", "GT"),
        ),
        Pattern("<HEXPIRE key seconds | HPEXPIRE key long-ms> [NX | XX] FIELDS fields", timed=True),
        Pattern("<HEXPIRE | HPEXPIRE> key <0 | -1> [XX | LT] FIELDS fields", timed=True),
        Pattern("<HEXPIRETIME | HPEXPIRETIME> key FIELDS fields", roughly, weight=2),
        Pattern("<HTTL | HPTTL> key FIELDS fields", roughly),
        "<HPERSIST | HGETDEL> key FIELDS fields",
        f"HGETEX key [{ABSOLUTE} | PERSIST] FIELDS fields [PERSIST]",
        Pattern(f"HGETEX key FIELDS fields <{RELATIVE}>", timed=True),
        Pattern(
            f"HSETEX key [FNX | FXX] [{ABSOLUTE} | KEEPTTL] FIELDS pairs [FXX | KEEPTTL]",
            unless=has_stray_nx,
        ),
        Pattern(f"HSETEX key <{RELATIVE}> FIELDS pairs", timed=True, unless=has_stray_nx),
        Pattern("HGETALL key", unordered_pairs),
    ],
    settings=HASHES.settings,
)
