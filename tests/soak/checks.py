"""What must hold once the clients have stopped."""

import shutil
import time

from soak.clients import BRIEF_MS
from soak.pair import SANITIZERS, ask, check_health, configure
from support.dataset import contents
from support.logs import await_rewrite, folder_of
from support.replication import info, settle
from support.resp import Connection
from support.server import Server, wait_until

KB, MB = 2**10, 2**20
# Each worker keeps a few buffers of up to 64 KB. Resident memory rises and falls from round to
# round by about the size of the largest backlog.
ALLOWED_DRIFT = {"used": 1 * MB, "resident": 64 * MB}
# Larger buffers go when their worker next trims them, which on a busy machine can be late.
TRIM_PERIOD, MOST_WEIGHINGS = 0.1, 10

# A damaged command can give a life of any length, which might end between two readings.
DROP_SHORT_LIVES = """
local function is_short(life) return life >= 0 and life < 3600 * 1000 end
for database = 0, 15 do
    redis.call('select', database)
    for _, key in ipairs(redis.call('keys', '*')) do
        if is_short(redis.call('pttl', key)) then redis.call('del', key) end
        for _, field in ipairs(redis.pcall('hkeys', key)) do
            local life = redis.call('hpttl', key, 'fields', 1, field)[1]
            if is_short(life) then redis.call('hdel', key, field) end
        end
    end
end
"""


def bring_to_rest(pair):
    with pair.disturbance():
        ask(pair.master, "CLIENT", "KILL", "TYPE", "normal")  # Some hung up with commands unread.
    wait_until(lambda: (f := info(pair.master))["connected_clients"] <= 1 + f["connected_slaves"])
    time.sleep(BRIEF_MS / 1000)
    ask(pair.master, "EVAL", DROP_SHORT_LIVES, 0)
    settle(*pair)


def compare(name, server, expected):
    found = contents(server)
    wrong = [key for key in expected.keys() | found.keys() if found.get(key) != expected.get(key)]
    shown = [f"{key}: {found.get(key)!s:.2000}\nnot {expected.get(key)!s:.2000}" for key in wrong]
    assert not wrong, f"{name} differs from the master in {len(wrong)} keys, such as {shown[0]}"


def key_counts(server):
    """These include keys that a replica hides, because their time has passed."""
    return {name: line.split(",")[:2] for name, line in info(server, "keyspace").items()}


def compare_restart(name, source, folder, expected):
    """Starts from a copy of a snapshot or a log, so that its server can go on ageing."""
    folder.mkdir()
    (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / source.name)
    copy = Server(folder, environment=SANITIZERS, appendonly="yes" if source.is_dir() else "no")
    try:
        compare(name, copy.start(), expected)
        check_health(copy)
    finally:
        copy.stop()
    shutil.rmtree(folder)


def await_files(server):
    """Until its log is all written, and nothing is being saved."""
    with Connection(server.port) as client:
        assert await_rewrite(client) == "ok"
        wait_until(lambda: not client.info()["rdb_bgsave_in_progress"])
        wait_until(lambda: not client.info().get("aof_buffer_length"))


def check_copies(pair):
    """The replica, and a start from each log and from a snapshot, must equal the master."""
    bring_to_rest(pair)
    expected, scratch = contents(pair.master), pair.folder / "restart"
    compare("the replica", pair.replica, expected)
    wait_until(lambda: key_counts(pair.replica) == key_counts(pair.master))
    for role, server in zip(("master", "replica"), pair, strict=True):
        configure(server, auto_aof_rewrite_percentage=0)
        await_files(server)
        if server.settings["appendonly"] == "yes":
            compare_restart(f"a start from the {role}'s log", folder_of(server), scratch, expected)
        configure(server, auto_aof_rewrite_percentage=100)
    ask(pair.master, "SAVE")
    compare_restart("a start from a snapshot", pair.master.folder / "dump.rdb", scratch, expected)
    pair.count("keys compared", len(expected))


def weigh(server):
    """Without the backlog and the log's buffers, which are as large as each round made them."""
    time.sleep(2 * TRIM_PERIOD)
    ask(server, "MEMORY", "PURGE")
    fields = info(server, "memory")
    exempt = fields["mem_not_counted_for_evict"]
    # A sanitizer's own memory grows as it likes.
    resident = fields["used_memory_rss"] - exempt if fields["mem_allocator"] != "libc" else 0
    return {"used": fields["used_memory"] - exempt, "resident": resident}


class Scales:
    """Empties the servers, which must then weigh what they did the first time."""

    def __init__(self):
        self.first, self.last = {}, {}

    def check(self, pair):
        for command in [("FLUSHALL",), ("FUNCTION", "FLUSH")]:
            ask(pair.master, *command)
        settle(*pair)
        for server in pair:
            ask(server, "SCRIPT", "FLUSH")
            ask(server, "SLOWLOG", "RESET")
            await_files(server)
            wait_until(lambda server=server: not info(server)["lazyfree_pending_objects"])
            for _ in range(MOST_WEIGHINGS):
                if not (excess := self.excess_of(server)):
                    break
            assert not excess, ", and ".join(excess)

    def excess_of(self, server):
        name, weight = server.folder.name, weigh(server)
        first, self.last[name] = self.first.setdefault(name, weight), weight
        return [
            f"{name}'s {kind} memory has grown by {drift:,} bytes"
            for kind, allowed in ALLOWED_DRIFT.items()
            if (drift := weight[kind] - first[kind]) > allowed
        ]

    def __str__(self):
        return "; ".join(
            f"{name} {kind} {first[kind] // KB:,} to {self.last[name][kind] // KB:,} KB"
            for name, first in self.first.items()
            for kind in first
        )
