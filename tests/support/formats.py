"""Has a release write the files of its format version, for later builds to open.

From tests/:  python3 -m support.formats SERVER formats/VERSION
"""

import gzip
import json
import shutil
import sys
import tempfile
from pathlib import Path

from support.dataset import FAR, contents, fill
from support.server import Server, wait_until

CONFIG = "# A comment that the rewrite keeps.\nmaxmemory 100mb\naclfile users.acl\n"
SETTINGS = {
    "maxmemory": "200mb",
    "maxmemory-policy": "allkeys-lfu",
    "notify-keyspace-events": "Ex",
    "masterauth": 'two "words"\n',
    "client-output-buffer-limit": "pubsub 1mb 512kb 30",
    "hash-max-listpack-entries": 64,
}
USERS = [
    ("ann", "on", ">secret", "~app:*", "%R~shared:*", "&news", "+@read", "(+set ~drafts:*)"),
    ("bob", "off", "nopass", "allkeys", "+@all", "-flushall", "-config|set"),
]


def later_commands():
    """Changes to every type, which the log then holds as commands and not in its base."""
    yield "SELECT", 3
    yield "SET", "text", "later", "PXAT", FAR
    yield "INCRBYFLOAT", "float", 1.5
    yield "RPUSH", "list", "a", 1, -2, "007"
    yield "SADD", "set", "a", 1, 2
    yield "ZADD", "zset", 1.5, "a", 2, 17
    yield "HSET", "hash", "a", 1, 2, "b"
    yield "HPEXPIREAT", "hash", FAR, "FIELDS", 1, "a"
    yield "XADD", "stream", "*", "a", 1
    yield "XGROUP", "CREATE", "stream", "group", 0
    yield "XREADGROUP", "GROUP", "group", "reader", "STREAMS", "stream", ">"
    yield "BF.MADD", "bloom", "a", "b"
    yield "PFADD", "sketch", "a", "b"
    yield from [("MULTI",), ("LPOP", "list"), ("SPOP", "set"), ("EXEC",)]
    yield "EVAL", "redis.call('incr', 'scripted') redis.call('rpush', 'list', 'end')", 0
    yield "SELECT", 0
    yield "DEL", "number"


def describe_data(server):
    described = {repr(key): repr(value) for key, value in contents(server).items()}
    return described | {"bloom answers": server.connect()("BF.MEXISTS", "bloom", *range(2000))}


def describe_setup(client):
    return {
        "users": [user.decode() for user in client("ACL", "LIST")],
        "settings": {name: client("CONFIG", "GET", name)[1].decode() for name in SETTINGS},
    }


def write_files(server):
    client = server.connect()
    fill(client)
    client("BGREWRITEAOF")
    wait_until(lambda: client.info("persistence")["aof_rewrite_in_progress"] == 0)
    client.pipeline(list(later_commands()))
    setup = [("CONFIG", "SET", *setting) for setting in SETTINGS.items()]
    setup += [("ACL", "SETUSER", *user) for user in USERS]
    setup += [("SAVE",), ("ACL", "SAVE"), ("CONFIG", "REWRITE")]
    assert set(client.pipeline(setup)) == {"OK"}
    return {"data": describe_data(server)} | describe_setup(client)


def main(binary, target):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "cinnabar.conf").write_text(CONFIG)
        (folder / "users.acl").touch()
        server = Server(folder, binary, folder / "cinnabar.conf", appendonly="yes").start()
        try:
            expected = write_files(server)
        finally:
            server.stop()
        server.log_path.unlink()
        shutil.copytree(folder, target)
    (target / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
