"""What the peers themselves write, show and answer, as the measure of a drop-in."""

import itertools
import re
import subprocess

import pytest

from support.dataset import contents, fill
from support.logs import rewrite
from support.replication import follow, info, settle
from support.server import peer_program, wait_until

BOTH = pytest.mark.parametrize("peer", ["redis", "valkey"])
USERS = [
    ["app", "on", ">pw", "%R~app:*", "&news", "+@read", "-keys", "+select|1", "(+set", "~tmp:*)"],
    ["admin", "on", "nopass", "allkeys", "+@all", "-debug", "-module|load", "-cluster|meet"],
]


def settings_of(client):
    return {name.decode(): value for name, value in client("CONFIG", "GET", "*").items()}


@BOTH
def test_every_setting_that_the_peer_writes_starts_the_server(start, tmp_path, peer):
    (config := tmp_path / "all.conf").touch()
    source = start(peer, config=config, enable_debug_command="yes")
    client = source.connect(3)
    client("CONFIG", "SET", "masterauth", "secret", "slowlog-max-len", 7, "maxmemory", "1gb")
    assert client.pipeline(("ACL", "SETUSER", *user) for user in USERS) == ["OK", "OK"]
    assert client("DEBUG", "CONFIG-REWRITE-FORCE-ALL") == "OK"
    theirs = settings_of(client)
    source.stop()
    server = start(config=config, folder=source.folder, port=source.port)
    ours = settings_of(server.connect(3))
    assert {name: ours.get(name) for name in theirs} == theirs
    assert server.connect().pipeline([("AUTH", "app", "pw"), ("GET", "app:1")]) == ["OK", None]


@BOTH
def test_every_choice_and_bound_that_the_peer_takes_is_taken(start, peer):
    theirs, ours = start(peer).connect(3), start().connect(3)
    disruptive = r"port$|^bind|pass$|auth$|^(maxclients|rdma|tls|socket-mark|oom-score)"
    tried, refused = 0, []
    for name, usual in settings_of(theirs).items():
        for wrong in [] if re.search(disruptive, name) else ["@", -(2**62)]:
            text = getattr(theirs("CONFIG", "SET", name, wrong), "text", "")
            theirs("CONFIG", "SET", name, usual)
            values = re.findall(r"-?\d+", text.partition("between")[2])
            values += re.findall(r"[\w-]+", text.partition("following:")[2])
            values += ["yes", "no"] if "'yes' or 'no'" in text else []
            tried += len(values)
            refused += [(name, one) for one in values if ours("CONFIG", "SET", name, one) != "OK"]
            ours("CONFIG", "SET", name, usual)
    assert tried > 300 and refused == []


@BOTH
def test_the_peers_acl_file_may_name_all_that_it_has(start, tmp_path, peer):
    (path := tmp_path / "users.acl").touch()
    client = start(peer, aclfile=path).connect()
    names = [*client("COMMAND", "LIST"), *(b"@" + name for name in client("ACL", "CAT"))]
    assert client("ACL", "SETUSER", "all", *(b"+" + name for name in names)) == "OK"
    client.pipeline([*(("ACL", "SETUSER", *user) for user in USERS), ("ACL", "SAVE")])
    lines = [line.replace(b" alldbs", b"") for line in client("ACL", "LIST")]
    ours = start(aclfile=path).connect()
    assert ours("ACL", "USERS") == client("ACL", "USERS")
    assert [ours("ACL", "LIST")[i] for i in (0, 2)] == [lines[0], lines[2]]


def test_database_rules_answer_as_in_valkey(start):
    rules = ["db=1,2", "db=", "db=a", "db=-1", "db=1,", "DB=2,0", "resetdbs", "(~* +@all db=0)"]
    script = """GET a,DBSIZE,SCAN 0,FLUSHDB,FLUSHALL,SELECT 3,SELECT 99,SELECT x,PING,WATCH a,
        EVAL return 0,SWAPDB 1 2,SWAPDB 1 3,MOVE a 2,MOVE a 3,COPY a b DB 2,COPY a b DB 0,
        SCRIPT FLUSH,MULTI,SELECT 2,GET a,SELECT 3,DISCARD"""
    commands = script.split(",")

    def observe(server):
        admin, user = server.connect(), server.connect()
        admin("ACL", "SETUSER", "u", "on", "nopass", "~*", "+@all")
        user("AUTH", "u", "")
        for rule, db in itertools.product(rules, (0, 1)):
            yield rule, admin("ACL", "SETUSER", "u", rule), user("SELECT", db)
            # Valkey lets MOVE and COPY take from a database that the user may not read.
            may_read = user("EXISTS", "a") == 0
            for command in (one for one in commands if may_read or "a " not in one):
                yield rule, db, command, user(*command.split())

    assert list(observe(start())) == list(observe(start("valkey")))


def test_info_has_every_field_of_redis(start):
    def fields(peer):
        master = start(peer, appendonly="yes", repl_diskless_sync_delay=0)
        replica = follow(start(peer), master)
        wait_until(lambda: info(replica)["master_link_status"] == "up")
        return [info(master).keys(), info(replica).keys()]

    missing = [theirs - ours for theirs, ours in zip(fields("redis"), fields(None), strict=True)]
    assert missing == [set(), set()]


@pytest.mark.parametrize("protocol", [2, 3])
def test_debug_answers_as_in_redis(start, protocol):
    kinds = "string integer double bignum null array set map attrib push verbatim true false other"

    def observe(server):
        client = server.connect(protocol)
        yield client("DEBUG", "DIGEST")
        fill(server.connect(), extensions=False)
        client.pipeline([("DEL", "sketch"), ("DEBUG", "POPULATE", 20, "p", 8)])
        keys = sorted(client("KEYS", "*"))
        yield dict(zip(keys, client("DEBUG", "DIGEST-VALUE", *keys), strict=True))
        yield client("DEBUG", "DIGEST")
        client.send_all([*(("DEBUG", "PROTOCOL", kind) for kind in kinds.split()), ("QUIT",)])
        yield client.replies.read()

    ours, theirs = (list(observe(start(p, enable_debug_command="yes"))) for p in (None, "redis"))
    assert ours == theirs


@BOTH
def test_a_peer_follows_a_master_that_has_no_disk(start, peer):
    master = start(dir="/proc")
    fill(master.connect(), timed_fields=False, extensions=False)
    replica = follow(start(peer), master)
    settle(master, replica)
    master.connect()("SET", "later", 1)
    settle(master, replica)
    assert contents(replica) == contents(master)


@pytest.mark.parametrize("folder", [{}, {"dir": "/proc"}])
def test_each_replica_gets_fields_deadlines_in_its_own_form(start, folder):
    master = start(**folder)
    fill(master.connect(), extensions=False)
    replicas = [start(peer) for peer in ("valkey", "redis", None)]
    settle(master, *[follow(replica, master) for replica in replicas])
    master.connect()("HINCRBYFLOAT", "timed3", 0, 1.5)
    settle(master, *replicas)
    assert [contents(replica) for replica in replicas] == [contents(master)] * 3


def test_the_stock_client_cannot_run_a_script_that_it_means_to_debug(server, client, tmp_path):
    (script := tmp_path / "try.lua").write_text("redis.call('DEL', 'precious')")
    client("SET", "precious", 1)
    command = [peer_program("redis", "cli"), "-p", str(server.port), "--ldb", "--eval", script]
    result = subprocess.run(command, input="", capture_output=True, text=True, timeout=60)
    assert "debugger is not supported" in result.stdout
    assert client("EXISTS", "precious") == 1


def test_redis_loads_a_base_of_commands(start):
    server = start(appendonly="yes", aof_use_rdb_preamble="no")
    fill(client := server.connect(), extensions=False)
    rewrite(client)
    expected = contents(server)
    server.stop()
    assert contents(start("redis", folder=server.folder, appendonly="yes")) == expected
