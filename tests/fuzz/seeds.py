"""Writes each fuzz target's first inputs, and a dictionary of their words, into a folder.

They are the files under inputs/, the tests' generated commands, and what our server makes of those.
"""

import json
import random
import re
import shutil
import struct
import sys
import tempfile
from pathlib import Path

from generators import families
from generators.grammar import generate
from samples import SAMPLES
from support import rdb
from support.resp import encode
from support.server import Server

INPUTS = Path(__file__).parent / "inputs"
LONGEST_WORD = 200
CHECKSUM_SIZE = 8


def as_bytes(word):
    return word if isinstance(word, bytes) else str(word).encode()


def inline(command):
    """Spaces are escaped too, so that the mutator can tell words apart."""

    def spell(word):
        escaped = re.sub(rb"[^!#-&(-\[\]-~]", lambda match: b"\\x%02x" % match[0][0], word)
        return word if word and escaped == word else b'"%s"' % escaped

    return b" ".join(spell(as_bytes(word)) for word in command) + b"\n"


def sequences():
    rng = random.Random(0)
    for family in families().values():
        for _ in range(4):
            commands = [words for words, _ in generate([family], rng, 30)]
            yield [words for words in commands if len(inline(words)) < LONGEST_WORD]


def versioned(payload):
    """The form that fuzz_rdb.c takes."""
    return payload[-10:-9] + payload[:-10]


def older_payloads():
    numbers = [7, -200, 2**20, 2**40]
    pairs, scores = [b"a", 1, b"c", b"v"], [b"a", 1, b"b", b"2.5"]
    timed = struct.pack("<Q", rdb.FAR) + rdb.listpack(b"a", 1, rdb.FAR, b"c", b"v", 0)
    bodies = {
        3: rdb.length(2) + rdb.strings(b"a", b"1.5", b"b") + b"\xfe",
        9: rdb.zipmap((b"a", b"1"), (b"c", b"v")),
        10: rdb.ziplist(b"a", *numbers),
        11: rdb.intset(-3, 1, 900),
        12: rdb.ziplist(*scores),
        13: rdb.ziplist(*pairs),
        14: rdb.length(2) + rdb.ziplist(b"a") + rdb.ziplist(*numbers),
        16: rdb.listpack(*pairs),
        17: rdb.listpack(*scores),
        18: bytes([2, 2]) + rdb.listpack(b"a", *numbers) + bytes([1]) + rdb.string(b"plain"),
        20: rdb.listpack(b"a", *numbers),
        25: timed,
    }
    yield from (rdb.payload(code, body, 12) for code, body in bodies.items())
    yield rdb.oldest_stream()
    yield rdb.payload(22, rdb.length(1) + rdb.strings(b"a", b"1") + struct.pack("<Q", rdb.FAR), 80)


def rdb_seeds(server):
    client = server.connect()
    yield from map(versioned, older_payloads())
    library = "#!lua name=l\nredis.register_function('f', function() end)"
    rarer = [["BF.RESERVE", "k", 0.1, 2], ["BF.MADD", "k", *"abcde"], ["FUNCTION", "LOAD", library]]
    samples = [sample.fill("k", 3) for sample in SAMPLES.values()]
    for number, commands in enumerate([rarer, *samples, *sequences()]):
        client.pipeline([["FLUSHALL"], ["FUNCTION", "FLUSH"], *commands])
        dumps = [client("DUMP", key) for key in sorted(client("KEYS", "*"))[:2]]
        yield from map(versioned, filter(None, [*dumps, client("FUNCTION", "DUMP")]))
        if number % 4 == 0:
            client("SAVE")
            yield (server.folder / "dump.rdb").read_bytes()[:-CHECKSUM_SIZE]


def log_seeds(server):
    client = server.connect()
    client.pipeline([["SET", "k", 1], ["MULTI"], ["INCR", "k"], ["PEXPIRE", "k", 10**9], ["EXEC"]])
    for path in sorted((server.folder / "appendonlydir").iterdir()):
        if path.suffix != ".rdb":
            yield path.read_bytes()
    for commands in list(sequences())[::4]:
        writes = [words for words in commands if as_bytes(words[0]).upper() != b"NOSUCH"]
        yield b"".join(encode(*words) for words in writes[:8])


def config_seeds(server):
    settings = server.connect(3)("CONFIG", "GET", "*")
    lines = [inline([name, *(value.split() or [""])]) for name, value in sorted(settings.items())]
    return [b"".join(lines[at : at + 8]) for at in range(0, len(lines), 8)]


def sketch_seeds(server):
    client = server.connect()
    for count in (1, 5, 40):
        client.pipeline([["DEL", "h", "b"], ["BF.RESERVE", "b", 0.1, 4]])
        client.pipeline([["PFADD", "h", *range(count)], ["BF.MADD", "b", *range(count)]])
        yield client("GET", "h")
        yield client("BF.SCANDUMP", "b", 0)[1]
        client.pipeline([["DEL", "c"], ["CF.INSERT", "c", "CAPACITY", 8, "ITEMS", *range(count)]])
        yield b"CF" + client("CF.SCANDUMP", "c", 0)[1] + client("CF.SCANDUMP", "c", 1)[1]


def lua_seeds(server):
    values = ["1, -200, 2^40, 0.1, 1.5", "{1, {true, false}, 'a'}", "{a={}, [2]=('x'):rep(40)}"]
    client = server.connect()
    yield from (b"m" + client("EVAL", f"return cmsgpack.pack({value})", 0) for value in values)
    layouts = [b">bBhHlLT", b"!4 <bi3I7xfd", b"Bc0sc2"]
    yield from (b"s%s\0\2abc\0%s" % (layout, bytes(range(40))) for layout in layouts)


def map_seeds():
    a, b, c, shard = (digit * 40 for digit in "abcd")
    nodes = [
        f"{a} 10.0.0.1:1@2,a.test,tls-port=3,shard-id={shard} myself,master - 0 0 1 connected"
        f" 0-9 11 [1->-{b}] [20-<-{b}]",
        f"{b} ::1:1@2,,nodename=b,tcp-port=3 master - 0 0 2 connected 20-16383",
        f"{c} 10.0.0.3:1@2 slave {a} 0 0 1 connected",
        f"vars currentEpoch 2 clusterId {a} clusterSecret {b} mapSeed {c} mapVersion 7"
        f" sealedSlots 2-3,5 ineligible {c}",
    ]
    records = {
        "cluster": {"format": 1, "id": a, "secret": b, "seed": c, "version": 7, "epoch": 2},
        f"nodes/{a}": {"shard": shard, "ip": "10.0.0.1", "port": 1, "hostname": "a.test"},
        f"nodes/{c}": {"shard": shard, "eligible": True, "name": "c"},
        f"shards/{shard}": {"master": a, "epoch": 1, "slots": "0-9 11"},
        f"tombstones/{b}": {"until": 5, "reason": "it was reset"},
    }
    stored = [f"{key} {json.dumps(value)}" for key, value in records.items()]
    return ["\n".join(lines).encode() for lines in (nodes, stored)]


def all_seeds(server):
    return {
        "log": list(log_seeds(server)),  # First, while the log is short.
        "commands": [b"".join(map(inline, commands)) for commands in sequences()],
        "config": config_seeds(server),
        "filter": [],
        "glob": [b"a*[b-d]?\\*\naxcz*", b"*[^a\\]]**\nA]b"],
        "json": [],
        "lua": list(lua_seeds(server)),
        "map": map_seeds(),
        "rdb": list(rdb_seeds(server)),
        "regex": [],
        "requests": [
            b"\0" + encode("SET", "k", "v" * 120) + encode("PING") + b"*0\r\n",
            b"\7" + inline(["SET", "a b", "\n"]) + b"GET 'it\\'s'\r\n",
            b"\2GET /metrics?a=b HTTP/1.1\r\nHost: localhost\r\n\r\n",
            b"\4HEAD /healthz HTTP/1.0\n\n",
        ],
        "sketch_files": [],
        "sketches": list(sketch_seeds(server)),
        "timeseries": [b"-12.5e3", b"site!=(north,south)"],
    }


def write(folder, target, seeds):
    seeds = seeds + [path.read_bytes() for path in sorted(INPUTS.glob(f"{target}/*"))]
    (folder / target).mkdir(parents=True)
    for number, seed in enumerate(seeds):
        (folder / target / str(number)).write_bytes(seed)
    words = {word for seed in seeds for word in re.findall(rb"[A-Za-z][A-Za-z.-]{2,40}", seed)}
    (folder / f"{target}.dict").write_bytes(b"".join(b'"%s"\n' % word for word in sorted(words)))


def main(folder):
    with tempfile.TemporaryDirectory() as data:
        server = Server(Path(data), appendonly="yes", threads=1).start()
        try:
            seeds = all_seeds(server)
        finally:
            server.stop()
    shutil.rmtree(folder, ignore_errors=True)
    for target, inputs in seeds.items():
        write(folder, target, inputs)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
