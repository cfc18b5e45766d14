"""Scripts run side by side, and one that has to start again leaves no trace of its first run."""

import json
import random
import select
from contextlib import contextmanager

import pytest

from samples import SAMPLES
from support.dataset import FAR, contents
from support.resp import Error
from support.server import in_parallel, wait_until
from support.writes import ANY_TYPE, LARGE, LOW_LIMITS, SMALL, WRITES, filling, instance, templates

# RANDOMKEY needs the token. On its second run the script finds `again`, and does nothing.
ONCE = """
if redis.call('EXISTS', 'again') == 1 then return 'second run' end
%s
redis.call('RANDOMKEY')
"""
RUN_ALL = "for _, words in ipairs(cjson.decode(ARGV[1])) do redis.pcall(unpack(words)) end"


class Stage:
    """A checked server on which a script can be made to lose the race for the token."""

    def __init__(self, server):
        self.server = server
        self.client, self.holder, self.runner = (server.connect_alone() for _ in range(3))

    @contextmanager
    def token_taken(self):
        with self.server.paused_at("locked", "scan") as pause:
            self.holder.send("SCAN", 0)
            pause.reached()
            yield
        self.holder.read()

    def undo(self, *command):
        """Returns the reply of the second run."""
        with self.token_taken():
            with self.server.paused_at("undone", "script") as pause:
                self.runner.send(*command)
                pause.reached()
            assert self.client("SET", "again", 1) == "OK"
        reply = self.runner.read()
        assert self.client("DEL", "again") == 1
        return reply

    def undo_script(self, body, *arguments):
        """A script that keeps losing would take the token at once, so each is a new one."""
        digest = self.client("SCRIPT", "LOAD", ONCE % body + f"-- {random.random()}")
        assert self.undo("EVALSHA", digest, 0, *arguments) == b"second run"


@pytest.fixture
def stage(start_checked):
    return Stage(start_checked(slowlog_log_slower_than=-1, **LOW_LIMITS))  # That needs the token.


@pytest.mark.parametrize("size", [SMALL, LARGE])
@pytest.mark.parametrize("kind", WRITES)
def test_every_write_is_undone(stage, kind, size):
    rng, client = random.Random(f"{kind} {size}"), stage.client
    own, general = templates(WRITES[kind]), templates(ANY_TYPE)
    client.pipeline([*filling(kind, "a", size), *filling(kind, "b", size)])
    client("PEXPIREAT", "a", FAR)
    if kind == "hash":
        client("HPEXPIREAT", "a", FAR, "FIELDS", 2, "e1", "e2")

    def state():
        census = (
            client.info("keysizes"),
            [line.split(",")[:2] for line in client.info("keyspace").values()],
        )
        in_order = client("DUMP", "a") if size == SMALL and kind != "stream" else None
        return contents(stage.server), census, in_order, client("OBJECT", "ENCODING", "a")

    before = state()
    scripts = [[template] * 8 for template in own] + [[template] for template in general]
    scripts += [rng.choices(own * 3 + general, k=12) for _ in range(8)]
    for script in scripts:
        commands = [instance(rng, template, *rng.sample("ab", 2)) for template in script]
        stage.undo_script(RUN_ALL, json.dumps(commands))
        assert state() == before, commands
    assert client.info("stats")["script_undos"] > len(scripts) // 2


def test_a_large_stream_gets_its_producers_back(stage):
    client = stage.client
    client.pipeline([*filling("stream", "k", LARGE), ("XCFGSET", "k", "IDMP-MAXSIZE", 2)])
    client.pipeline([("XADD", "k", "IDMP", "p", iid, "*", "f", "v" * 20000) for iid in "ab"])
    before = client("DUMP", "k")
    commands = [f"XADD k IDMP {name} * f v".split() for name in ("p a", "p c", "p a", "q a")]
    stage.undo_script(RUN_ALL, json.dumps([*commands, ["XIDMPRECORD", "k", "p", "d", "1-1"]]))
    assert client("DUMP", "k") == before
    assert client.info("stats")["script_undos"] == 1


def test_a_large_value_that_was_emptied_comes_back_with_its_deadline(stage):
    for kind, emptying in [("list", "'LTRIM', 'k', 1, 0"), ("zset", "'ZPOPMIN', 'k', 999")]:
        stage.client.pipeline([*filling(kind, "k", LARGE), ("PEXPIREAT", "k", FAR)])
        before = contents(stage.server)
        stage.undo_script(f"redis.call({emptying}) redis.call('SET', 'k', 'v')")
        assert contents(stage.server) == before


def test_nobody_hears_of_a_run_that_was_undone(start_checked):
    server = start_checked(appendonly="yes", appendfsync="always")
    stage = Stage(server)
    subscriber, watcher, blocked, tracker = (server.connect(3) for _ in range(4))
    stage.client("CONFIG", "SET", "notify-keyspace-events", "KAnm")
    subscriber("PSUBSCRIBE", "*secret*")
    tracker.pipeline([("CLIENT", "TRACKING", "ON"), ("EXISTS", "secret")])
    watcher("WATCH", "secret")
    assert subscriber.read()[-1] == b"keymiss"
    blocked.send("BLPOP", "secrets", 0)
    wait_until(lambda: stage.client.info()["blocked_clients"])
    stage.undo_script("""
        redis.call('SET', 'secret', 'secret') redis.call('RPUSH', 'secrets', 'secret')
        redis.call('PUBLISH', 'secret', 'secret') redis.log(redis.LOG_WARNING, 'secret')""")
    stage.undo_script("for _ = 1, 3 do redis.call('PUBLISH', 'secret', ('x'):rep(500000)) end")

    assert [subscriber("PING"), tracker("PING")] == ["PONG", "PONG"]
    assert watcher.pipeline([["MULTI"], ["EXEC"]]) == ["OK", []]
    assert stage.client.info()["blocked_clients"] == 1
    logged = b"".join(path.read_bytes() for path in server.folder.glob("appendonlydir/*"))
    assert b"again" in logged
    assert b"secret" not in logged
    assert "secret" not in server.log()


def test_everybody_hears_of_a_run_that_is_kept(stage):
    watcher, blocked, tracker = (stage.server.connect(3) for _ in range(3))
    tracker.pipeline([("CLIENT", "TRACKING", "ON"), ("EXISTS", "k")])
    watcher("WATCH", "k")
    blocked.send("BLPOP", "k", 0)
    wait_until(lambda: stage.client.info()["blocked_clients"])
    digest = stage.client("SCRIPT", "LOAD", "return redis.call('RPUSH', 'k', 'a', 'b')")
    with stage.token_taken():
        assert stage.runner("EVALSHA", digest, 0) == 2
    assert blocked.read() == [b"k", b"a"]
    assert tracker.read() == [b"invalidate", [b"k"]]
    assert watcher.pipeline([["MULTI"], ["EXEC"]]) == ["OK", None]
    assert stage.client.info("commandstats")["cmdstat_rpush"].startswith("calls=1,")


@pytest.mark.parametrize(
    "last", ["'INCR', 'text'", "'NOSUCH'", "'GET'", "'GET', {}", "'LLEN', 'forbidden'"]
)
def test_a_run_that_was_undone_is_not_counted(stage, last):
    client = stage.client
    client("CONFIG", "SET", "maxmemory-policy", "allkeys-lfu", "lfu-log-factor", 0)
    client("ACL", "SETUSER", "runner", "on", "nopass", "~*", "+@all", "-llen")
    assert stage.runner("AUTH", "runner", "any") == "OK"
    client.pipeline([("SET", "text", "v"), ("CONFIG", "RESETSTAT")])
    frequency, changes = (
        client("OBJECT", "FREQ", "text"),
        client.info()["rdb_changes_since_last_save"],
    )
    hits = client.info()["keyspace_hits"]
    stage.undo_script(f"redis.call('GET', 'text') redis.call('SADD', 's', 1) redis.pcall({last})")

    info = client.info("everything")
    assert not info.keys() & {"cmdstat_get", "cmdstat_sadd", "cmdstat_incr", "cmdstat_llen"}
    assert info["cmdstat_evalsha"].startswith("calls=1,")
    assert info["cmdstat_exists"].startswith("calls=1,")
    assert (info["keyspace_hits"], info["keyspace_misses"]) == (hits + 1, 0)
    assert info["rdb_changes_since_last_save"] == changes + 2  # Setting and deleting `again`.
    assert (info["total_error_replies"], client("ACL", "LOG")) == (0, [])
    assert (info["script_runs"], info["script_restarts"], info["script_undos"]) == (1, 1, 1)
    assert client("OBJECT", "FREQ", "text") == frequency


def test_a_script_cannot_catch_being_stopped(stage):
    stage.undo_script("while true do pcall(redis.pcall, 'RANDOMKEY') end")


def test_a_snapshot_under_way_gets_the_values_that_were_put_back(stage):
    server, rng = stage.server, random.Random(1)
    for kind in WRITES:
        stage.client.pipeline(
            filling(kind, kind, 5000 if kind not in {"stream", *SAMPLES} else LARGE)
        )
    before = contents(server)
    with server.paused_at("cut", "snapshot") as pause:
        stage.client("BGSAVE")
        pause.reached()
        for kind, text in WRITES.items():
            commands = [instance(rng, each, kind, kind) for each in templates(text)[:4]]
            stage.undo_script(RUN_ALL, json.dumps([*commands, ["DEL", kind]]))
    wait_until(lambda: not stage.client.info("persistence")["rdb_bgsave_in_progress"])
    assert contents(server) == before
    server.kill()
    assert contents(server.start()) == before


# Side by side


def test_a_script_runs_while_another_is_held_up(stage):
    script = "return redis.call('INCR', ARGV[1])"
    assert stage.client("EVAL", script, 0, "first") == 1
    with stage.server.paused_at("locked", "eval") as pause:
        stage.runner.send("EVAL", script, 0, "first")
        pause.reached()
        assert stage.client("EVAL", script, 0, "second") == 1
    assert stage.runner.read() == 2


def test_a_pause_waits_for_a_script_that_holds_no_shard_yet(stage):
    digest = stage.client("SCRIPT", "LOAD", "return redis.call('SET', 'k', 'v')")
    with stage.server.paused_at("locked", "evalsha") as locked:
        stage.runner.send("EVALSHA", digest, 0)
        locked.reached()
        with stage.server.paused_at("awaiting", "scripts") as awaiting:
            stage.client.send("CLIENT", "PAUSE", 600_000, "WRITE")
            awaiting.reached()
    assert [stage.runner.read(), stage.client.read()] == ["OK", "OK"]


def test_two_endless_scripts_can_both_be_stopped(start):
    server = start(busy_reply_threshold=20)
    client, first, second = (server.connect() for _ in range(3))
    digest = client("SCRIPT", "LOAD", "redis.call('GET', ARGV[1]) while true do end")
    first.send("EVALSHA", digest, 0, "a")
    second.send("EVALSHA", digest, 0, "b")

    def have_both_ended():
        """The one that gave way may start again only after the first is killed."""
        client("SCRIPT", "KILL")
        return len(select.select([first.socket, second.socket], [], [], 0)[0]) == 2

    wait_until(have_both_ended)
    errors = [first.read().text, second.read().text]
    assert any("killed" in error for error in errors)
    assert all("killed" in error or error.startswith("BUSY") for error in errors)
    assert client("PING") == "PONG"


def test_workers_share_the_memory_limit(start):
    limit = 16 * 1024 * 1024
    server = start(lua_memory_limit=limit)
    script = "local t = {} for i = 1, ARGV[1] do t[i] = ('x'):rep(10000) .. i end return #t"

    def use_memory():
        client = server.connect()
        for count in [50, 600, 50, 600]:
            assert client("EVAL", script, 0, count) == count
            assert client.info("memory")["used_memory_lua"] <= limit
        assert "not enough memory" in client("EVAL", script, 0, 2000).text

    in_parallel(*[use_memory] * 4)


# A library's variables


def library(body):
    return f"#!lua name=lib\n{body}"


@pytest.mark.parametrize(
    "body",
    [
        "local n = 0 local function step() n = n + 1 return n end",
        "local t = {{n = 0}} local function step() t[1].n = t[1].n + 1 return t[1].n end",
        "local t = {} local function step() t[#t + 1] = true return #t end",
        "local t = {} for i = 1, 999 do t[i] = 0 end "
        "local function step() t[9] = t[9] + 1 return t[9] end",
    ],
)
def test_a_variable_of_a_library_is_one_for_all_workers(server, client, body):
    code = library(body + " redis.register_function('next', function() return step() end)")
    assert client("FUNCTION", "LOAD", code) == b"lib"
    jobs = [lambda: server.connect().pipeline([("FCALL", "next", 0)] * 200)] * 4
    assert sorted(sum(in_parallel(*jobs), [])) == list(range(1, 801))


def test_a_library_that_only_reads_its_variables_needs_no_token(stage):
    code = library("""
        redis.log(redis.LOG_WARNING, 'loading the library')
        local steps = {small = 1, large = 10}
        local function add(key, size) return redis.call('INCRBY', key, steps[size]) end
        redis.register_function('add', function(_, args) return add(args[1], args[2]) end)""")
    assert stage.client("FUNCTION", "LOAD", code) == b"lib"
    with stage.token_taken():
        assert stage.runner("FCALL", "add", 0, "k", "large") == 10
        assert stage.client("FCALL", "add", 0, "k", "small") == 11
    assert stage.server.log().count("loading the library") == 1
    assert stage.client("FUNCTION", "DELETE", "lib") == "OK"
    assert stage.runner("FCALL", "add", 0, "k", "small") == Error("ERR Function not found")


def test_a_call_that_was_undone_has_not_changed_a_variable(stage):
    code = library("""
        local calls = 0
        redis.register_function('count', function()
          calls = calls + 1 redis.call('INCR', 'calls') redis.call('RANDOMKEY') return calls
        end)""")
    assert stage.client("FUNCTION", "LOAD", code) == b"lib"
    assert stage.undo("FCALL", "count", 0) == 1
    assert stage.client("GET", "calls") == b"1"


def test_a_script_that_has_begun_is_not_refused_because_another_becomes_busy(stage):
    twice = "return redis.call('INCR', 'k') + redis.call('INCR', 'k')"
    digests = [stage.client("SCRIPT", "LOAD", text) for text in [twice, "while true do end"]]
    stage.client("CONFIG", "SET", "busy-reply-threshold", 1)
    with stage.server.paused_at("locked", "evalsha") as pause:
        stage.runner.send("EVALSHA", digests[0], 0)
        pause.reached()
        stage.holder.send("EVALSHA", digests[1], 0)
        wait_until(lambda: isinstance(stage.client("PING"), Error))
    assert stage.runner.read() == 3
    assert stage.client("SCRIPT", "KILL") == "OK"
    assert "killed" in stage.holder.read().text


def test_an_undone_run_leaves_no_settings(stage):
    stage.client("EVAL", "math.randomseed(5)", 0)
    stage.undo_script("cjson.encode_number_precision(2) math.random() math.randomseed(9)")
    script = "return {cjson.encode(1.234), math.random(1e6)}"
    assert stage.client("EVAL", script, 0) == [b"1.234", 524840]
