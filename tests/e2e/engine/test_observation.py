"""SLOWLOG, MONITOR, LATENCY, HOTKEYS, the INFO sections about them, and crash reports."""

import ctypes
import re
import resource
import signal
from pathlib import Path

import pytest

from support.resp import Error
from support.server import CINNABAR, in_parallel, wait_until

HIDDEN = b"(redacted)"
SPIN = """local function now() local t = redis.call('time') return t[1] * 1000 + t[2] / 1000 end
          local start = now() while now() - start < 3 do end"""


def logged(client):
    return [entry[3] for entry in reversed(client("SLOWLOG", "GET", -1))]


def monitor_of(server):
    monitor = server.connect()
    assert monitor("MONITOR") == "OK"
    return monitor


def heard(monitor, count):
    """Each line's database, its origin without the port, and its words."""
    pattern = r"\d+\.\d{6} \[(\d+) ([^\]:]+)[:\d]*\] (.*)"
    return [" ".join(re.fullmatch(pattern, monitor.read()).groups()) for _ in range(count)]


def test_slow_log_keeps_the_newest_commands_trimmed(start):
    client = start(slowlog_log_slower_than=0, slowlog_max_len=2).connect()
    client("CLIENT", "SETNAME", "me")
    client("SADD", "s", *range(40))
    client("SET", "k", "x" * 130)
    newer, older = client("SLOWLOG", "GET")
    assert newer[0] == older[0] + 1
    assert newer[3] == [b"SET", b"k", b"x" * 128 + b"... (2 more bytes)"]
    assert newer[4:] == [b"%s:%d" % (b"127.0.0.1", client.socket.getsockname()[1]), b"me"]
    assert older[3][-2:] == [b"28", b"... (11 more arguments)"]
    assert ",slowlog_count=1," in client.info("commandstats")["cmdstat_sadd"]
    client("CONFIG", "SET", "slowlog-log-slower-than", -1)
    assert client("SLOWLOG", "LEN") == 2
    assert client("SLOWLOG", "RESET") == "OK"
    assert client("SLOWLOG", "GET") == []
    assert client("SLOWLOG", "GET", -2) == Error("ERR count should be greater than or equal to -1")


def test_a_blocked_command_counts_once_it_is_answered(start):
    server = start()
    client, waiter = server.connect(), server.connect()
    waiter.send("BLPOP", "l", 0)
    wait_until(lambda: client.info()["blocked_clients"])
    assert "cmdstat_blpop" not in client.info("commandstats")
    client("RPUSH", "l", "a")
    client.pipeline([("BLPOP", "l", 0.001), ("WAIT", 1, 1), ("SAVE",)])
    rows = client.info("commandstats")
    calls = [rows[f"cmdstat_{name}"].split(",")[0] for name in ("blpop", "wait", "save")]
    assert calls == ["calls=2", "calls=1", "calls=1"]


def test_others_see_a_clients_state_as_soon_as_it_has_the_reply(start):
    server = start(threads=2)
    client, onlooker = server.connect(), server.connect()
    own_id = client("CLIENT", "ID")
    steps = {"SELECT 1": b"db=1", "MULTI": b"flags=x", "DISCARD": b"flags=N", "RESET": b"db=0"}
    for command, fact in list(steps.items()) * 300:
        client(*command.split())
        assert fact in onlooker("CLIENT", "LIST", "ID", own_id).split()


def test_a_blocked_command_is_logged_when_served(start):
    server = start(slowlog_log_slower_than=0)
    client, waiter = server.connect(), server.connect()
    waiter.send("BLPOP", "l", 0)
    wait_until(lambda: client.info()["blocked_clients"])
    assert [b"BLPOP", b"l", b"0"] not in logged(client)
    client("RPUSH", "l", "a")
    assert logged(client)[-2:] == [[b"RPUSH", b"l", b"a"], [b"BLPOP", b"l", b"0"]]


@pytest.mark.parametrize("queued", [False, True])
def test_passwords_are_never_shown(start, queued):
    server = start(slowlog_log_slower_than=0)
    client, monitor = server.connect(), monitor_of(server)
    commands = [
        ("AUTH", "user", "hunter2"),
        ("HELLO", 2, "SETNAME", "auth", "AUTH", "user", "hunter2"),
        ("CONFIG", "SET", "maxclients", 100, "requirepas", "hunter2"),
        ("CONFIG", "SET", "requirepass", "hunter2", "maxclients", "bad"),
        ("ACL", "SETUSER", "user", ">hunter2"),
        ("MIGRATE", "127.0.0.1", server.port, "", 0, 1, "AUTH2", "user", "hunter2", "KEYS", "k"),
        ("MIGRATE", "127.0.0.1", server.port, "k", 0, 1, "AUTH", "hunter2"),
    ]
    for command in commands:
        client.pipeline([["MULTI"], command, ["EXEC"]] if queued else [command])
    client("ECHO", "end")
    entries = logged(client)
    assert [b"AUTH", HIDDEN, HIDDEN] in entries
    assert [b"HELLO", b"2", b"SETNAME", b"auth", b"AUTH", HIDDEN, HIDDEN] in entries
    assert [b"CONFIG", b"SET", b"maxclients", b"100", b"requirepas", HIDDEN] in entries
    lines = list(iter(lambda: heard(monitor, 1)[0], '0 127.0.0.1 "ECHO" "end"'))
    assert '0 127.0.0.1 "AUTH" "(redacted)" "(redacted)"' in lines
    assert "hunter2" not in str(entries + lines)


def test_monitor_shows_transactions_and_scripts(server, client):
    monitor = monitor_of(server)
    script = "redis.call('get','a')"
    client.pipeline(
        [["SELECT", 1], ["SLOWLOG", "LEN"], ["MULTI"], ["SET", "a", b'\r\n"\xff']]
        + [["EVAL", script, 0], ["EXEC"]]
    )
    assert heard(monitor, 6) == [
        '1 127.0.0.1 "SELECT" "1"',
        '1 127.0.0.1 "MULTI"',
        r'1 127.0.0.1 "SET" "a" "\r\n\"\xff"',
        f'1 127.0.0.1 "EVAL" "{script}" "0"',
        '1 lua "get" "a"',
        '1 127.0.0.1 "EXEC"',
    ]
    assert b"flags=O" in client("CLIENT", "LIST")
    assert monitor("GET", "a") == Error("ERR Replica can't interact with the keyspace")
    assert monitor("RESET") == "RESET"
    client("PING")
    assert monitor("GET", "a") is None


def test_monitor_gives_the_order_of_execution(server, client):
    monitor = monitor_of(server)
    writers = [(server.connect(), letter) for letter in "abcd"]
    in_parallel(*(lambda c=c, x=x: c.pipeline([["APPEND", "k", x]] * 300) for c, x in writers))
    assert "".join(line[-2] for line in heard(monitor, 1200)).encode() == client("GET", "k")


def test_a_monitor_that_stops_reading_is_dropped(start):
    server = start(client_output_buffer_limit="pubsub 1mb 0 0")
    client = server.connect()
    monitor_of(server)
    wait_until(
        lambda: client("SET", "k", "x" * 200_000) and client.info()["connected_clients"] == 1
    )
    assert client.info()["client_output_buffer_limit_disconnections"] == 1


def test_latency_events(start):
    client = start(latency_monitor_threshold=2).connect()
    client("EVAL", SPIN, 0)
    _, when, latest, worst = next(e for e in client("LATENCY", "LATEST") if e[0] == b"command")
    assert 2 <= latest <= worst
    assert [when, latest] in client("LATENCY", "HISTORY", "command")
    assert client("LATENCY", "GRAPH", "command").startswith(b"command - high ")
    assert b"SLOWLOG" in client("LATENCY", "DOCTOR")
    client("CONFIG", "SET", "latency-monitor-threshold", 0)
    assert client("LATENCY", "RESET", "command", "other") == 1
    assert client("LATENCY", "HISTORY", "command") == []
    assert client("LATENCY", "GRAPH", "x") == Error("ERR No samples available for event 'x'")


def test_histograms_count_every_call_since_the_reset(server):
    client = server.connect(3)
    client("GET", "k")
    client("CONFIG", "RESETSTAT")
    for _ in range(4):
        server.connect().pipeline([["GET", "k"]] * 25)
    client("EVAL", SPIN, 0)
    histograms = client("LATENCY", "HISTOGRAM", "get", "eval", "config", "nothing")
    assert histograms.keys() == {b"get", b"eval", b"config|resetstat"}
    assert (
        histograms[b"get"][b"calls"] == max(histograms[b"get"][b"histogram_usec"].values()) == 100
    )
    assert min(histograms[b"eval"][b"histogram_usec"]) >= 4096
    client("CONFIG", "SET", "latency-tracking-info-percentiles", "0 99.5")
    line = client.info("latencystats")["latency_percentiles_usec_eval"]
    assert float(re.fullmatch(r"p0=([\d.]+),p99\.5=\1", line)[1]) >= 2900
    client("CONFIG", "SET", "latency-tracking", "no")
    assert client.info("latencystats") == {}


def test_too_many_error_codes_turn_their_counts_off(client):
    def fail_with(codes):
        client.pipeline(["EVAL", "return {err=ARGV[1]}", 0, f"E{code} x"] for code in codes)
        return client.info("errorstats")

    assert len(fail_with(range(128))) == 128
    assert fail_with([128, 1]) == {"errorstat_ERRORSTATS_DISABLED": "count=1"}
    client("CONFIG", "RESETSTAT")
    assert fail_with([1]) == {"errorstat_E1": "count=1"}


def test_key_sizes_follow_every_change(server, client):
    client.pipeline([["SET", "e", ""], ["SET", "s", "abc"], ["SETRANGE", "big", 5000, "x"]])
    server.connect().pipeline([["SET", "s", "abcd"], ["RPUSH", "l", 1, 2, 3], ["RPUSH", "l", 4]])
    client.pipeline([["HSET", "h", "a", 1, "b", 2], ["HPEXPIRE", "h", 1, "FIELDS", 1, "a"]])
    client.pipeline([["SADD", "gone", 1], ["PEXPIRE", "gone", 1], ["MOVE", "l", 1]])
    client("SWAPDB", 1, 2)
    expected = {
        "db0_distrib_strings_sizes": "0=1,4=1,4K=1",
        "db0_distrib_hashes_items": "1=1",
        "db2_distrib_lists_items": "4=1",
    }
    wait_until(lambda: client.info("keysizes") == expected)
    client("FLUSHDB")
    assert client.info("keysizes") == {"db2_distrib_lists_items": "4=1"}


def test_hot_keys_stand_out_from_a_crowd(server):
    client = server.connect(3)
    assert client("HOTKEYS", "GET") is None
    assert client("HOTKEYS", "START", "METRICS", 2, "CPU", "NET", "COUNT", 2) == "OK"
    assert "already in progress" in client("HOTKEYS", "START", "METRICS", 1, "CPU").text
    for first in range(0, 8000, 1000):
        client.pipeline([["GET", "hot"]] * 20 + [["GET", "warm"]] * 10)
        client("EXISTS", *range(first, first + 1000))
    assert client("HOTKEYS", "STOP") == "OK"
    client("GET", "hot")
    (report,) = client("HOTKEYS", "GET")
    assert report[b"by-net-bytes"] == [b"hot", 160 * 25, b"warm", 80 * 26]
    assert len(report[b"by-cpu-time-us"]) == 4
    assert client("HOTKEYS", "RESET") == "OK"
    assert client("HOTKEYS", "GET") is None


def test_a_hot_key_session_ends_on_time(client):
    client("HOTKEYS", "START", "METRICS", 1, "NET", "DURATION", 1)
    wait_until(lambda: client.info("hotkeys")["hotkeys-tracking-active"] == 0)


def test_lolwut(client):
    assert b"Cinnabar" in client("LOLWUT", "VERSION", 5, 10**12)


def test_the_built_in_modules_are_listed_wherever_clients_look(server):
    client = server.connect(3)
    versions = {b"vectorset": 1, b"bf": 80800, b"timeseries": 80800, b"ReJSON": 80800}
    listed = client("MODULE", "LIST")
    assert {module[b"name"]: module[b"ver"] for module in listed} == versions
    assert client("HELLO")[b"modules"] == listed
    lines = re.findall(rb"module:name=(\w+),ver=(\d+),api=1,", client("INFO", "modules"))
    assert {name: int(version) for name, version in lines} == versions
    for name in versions:
        commands = client("COMMAND", "LIST", "FILTERBY", "MODULE", name)
        assert client("COMMAND", "DOCS", commands[0])[commands[0]][b"module"] == name


def test_cluster_commands_say_that_there_is_no_cluster(client):
    for command in ["CLUSTER INFO", "CLUSTER KEYSLOT k", "ASKING"]:
        assert client(*command.split()) == Error("ERR This instance has cluster support disabled")


def test_a_crash_names_the_command_but_not_its_arguments(start):
    if re.search(rb"__[at]san_init", CINNABAR.read_bytes()):
        pytest.skip("a sanitizer makes its own report")
    server = start(threads=1, busy_reply_threshold=1)
    pid = server.process.pid
    resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
    server.connect().send("EVAL", "while true do end", 0, "hunter2")
    other = server.connect()
    wait_until(lambda: isinstance(other("PING"), Error))
    tasks = Path(f"/proc/{pid}/task").iterdir()
    worker = next(task for task in tasks if (task / "comm").read_text() == "worker\n")
    ctypes.CDLL(None).tgkill(pid, int(worker.name), signal.SIGSEGV)
    assert server.process.wait(60) == -signal.SIGSEGV
    server.kill()
    assert "crashed by signal 11 (SIGSEGV), running eval" in server.log()
    assert re.search(r"#\d+ \S*cinnabar-server 0x", server.log())
    assert "hunter2" not in server.log()


@pytest.mark.parametrize(
    "command",
    [
        "ACL DRYRUN default AUTH secret",
        "ACL DRYRUN default CONFIG SET requirepass secret",
        "COMMAND GETKEYS MIGRATE host 1 key 0 1 AUTH secret",
        "ACL DRYRUN default COMMAND GETKEYSANDFLAGS HELLO 3 AUTH me secret",
    ],
)
def test_the_slow_log_hides_the_secrets_of_a_quoted_command(start, command):
    client = start(slowlog_log_slower_than=0).connect()
    client(*command.split())
    shown = client("SLOWLOG", "GET", 1)[0][3]
    assert shown[:3] == command.encode().split()[:3] and shown[-1] == b"(redacted)"
