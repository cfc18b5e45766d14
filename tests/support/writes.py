"""Writes to every type whose replies do not depend on chance, for scripts that will be undone."""

from samples import SAMPLES
from support.dataset import FAR

# With these, a few dozen elements make a large value, which is undone by inverses, not by a copy.
LOW_LIMITS = {
    "hash_max_listpack_entries": 8,
    "set_max_listpack_entries": 8,
    "set_max_intset_entries": 8,
    "zset_max_listpack_entries": 8,
    "list_max_listpack_size": 4,
    "stream_node_max_entries": 4,
}
SMALL, LARGE = 3, 40

# `key` and `other` hold the type, `name` may be an element, `n` is a number and `few` a small one.
WRITES = {
    "string": """SET key name; SET key name PXAT far; APPEND key name; SETRANGE key few name;
        SETBIT key n 1; GETSET key name; MSET key name other n; GETEX key PXAT far; INCR counter;
        DEL counter; PERSIST key""",
    "list": """LPUSH key name n; RPUSH key name name; LPOP key; RPOP key few; LPUSHX key name;
        LMOVE key other LEFT RIGHT; RPOPLPUSH key key; LSET key few name; LREM key 0 name;
        LREM key -1 name; LTRIM key 1 -1; LTRIM key 0 -2; LINSERT key BEFORE name n;
        LMPOP 1 key LEFT COUNT few; BRPOP key 0; RPUSH key name name name name""",
    "hash": """HSET key name n name n; HSETNX key name n; HDEL key name name; HINCRBY key name n;
        HINCRBYFLOAT key name 2; HPEXPIREAT key far FIELDS 1 name; HGETDEL key FIELDS 1 name""",
    "set": """SADD key name name; SREM key name name; SMOVE key other name;
        SUNIONSTORE key key other""",
    "zset": """ZADD key n name n name; ZINCRBY key n name; ZREM key name name; ZPOPMIN key;
        ZPOPMAX key few; ZREMRANGEBYSCORE key few 3; ZREMRANGEBYRANK key 1 few;
        ZMPOP 1 key MAX; ZADD key n name n name n name; ZUNIONSTORE key 2 key other""",
    "stream": """XADD key 1-* field name; XADD key MAXLEN 30 1-* field name;
        XADD key MAXLEN ~ 20 1-* field name; XTRIM key MAXLEN 25; XTRIM key MAXLEN 9 DELREF;
        XDEL key id; XREADGROUP GROUP group reader COUNT 1 STREAMS key >; XACK key group id""",
} | {name: sample.WRITES for name, sample in SAMPLES.items()}
ANY_TYPE = """DEL key; PEXPIREAT key far; PERSIST key; PEXPIREAT key 1; RENAME key other;
    COPY key other REPLACE; MOVE key 1; SET key name"""


def templates(text):
    return [template.split() for template in text.split(";")]


def instance(rng, template, key, other):
    words = {
        "key": lambda: key,
        "other": lambda: other,
        "counter": lambda: f"{key}:counter",
        "name": lambda: f"e{rng.randrange(LARGE + 10)}",
        "n": lambda: rng.randrange(100),
        "few": lambda: rng.randrange(1, 3),
        "far": lambda: FAR + rng.randrange(1000),
        "id": lambda: f"1-{rng.randrange(LARGE)}",
    }
    return [str(words[word]()) if word in words else word for word in template]


def filling(kind, key, size):
    if kind in SAMPLES:
        return [("DEL", key), *SAMPLES[kind].fill(key, size)]
    names = [f"e{i}" for i in range(size)]
    scored = [word for i, name in enumerate(names) for word in (i, name)]
    return [("DEL", key)] + {
        "string": [("SET", key, "x" * size * 200)],
        "list": [("RPUSH", key, *names, *names[: size // 2])],
        "hash": [("HSET", key, *scored[::-1])],
        "set": [("SADD", key, *names)],
        "zset": [("ZADD", key, *scored)],
        "stream": [
            *(("XADD", key, "1-*", "field", name) for name in names),
            ("XGROUP", "CREATE", key, "group", 0),
            ("XREADGROUP", "GROUP", "group", "reader", "COUNT", 2, "STREAMS", key, ">"),
        ],
    }[kind]
