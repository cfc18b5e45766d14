"""Settings and rules from the files of old Redis, of Redis with modules, and of Valkey."""

import pytest

from support.logs import refusal_of
from support.resp import Error
from support.server import Server, wait_until


@pytest.fixture
def start_from(start, tmp_path):
    def start_server(*lines):
        (tmp_path / "a.conf").write_text("\n".join(lines))
        return start(config=tmp_path / "a.conf")

    return start_server


def test_a_setting_without_effect_is_logged_once(start_from):
    server = start_from("list-max-ziplist-entries 512", "hz 20", "hz 30", "maxmemory-samples 100")
    client = server.connect(3)
    for name, value in [("hz", 40), ("dynamic-hz", "no"), ("dynamic-hz", "yes")]:
        assert client("CONFIG", "SET", name, value) == "OK"
    lines = [line.split(": ")[-1] for line in server.log().splitlines() if "no effect" in line]
    assert lines == ["hz, list-max-ziplist-entries", "dynamic-hz"]
    assert b"list-max-ziplist-entries" not in client("CONFIG", "GET", "list-*")
    assert client.info()["configured_hz"] == 40


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        ("save", "save", ""),
        ("""save '""'""", "save", ""),
        ("save 060 +1", "save", "60 1"),
        ('maxmemory ""', "maxmemory", "0"),
        (f"maxmemory {2**64 - 1}", "maxmemory", str(2**63 - 1)),
        ('dbfilename ""', "dbfilename", ""),
        ("latency-tracking-info-percentiles", "latency-tracking-info-percentiles", ""),
        ("include /", "hz", "10"),
    ],
)
def test_what_a_template_leaves_is_read_as_in_redis(start, tmp_path, line, name, value):
    (tmp_path / "a.conf").write_text(line)
    client = start(config=tmp_path / "a*.conf", save=None).connect()
    assert client.pipeline([("SET", "k", 1), ("CONFIG", "GET", name)])[1][1] == value.encode()
    client("CONFIG", "SET", "save", "")


def test_an_empty_name_is_no_config_file(start):
    shell = ["sh", "-c", 'exec "$0" "" "$@"']
    assert start(launcher=shell).connect().info()["config_file"] == ""


def test_rules_may_name_what_only_the_peers_have(start_from):
    names = ["DEBUG", "VADD", "json.get", "host:", "STRALGO", "trimslots"]
    rules = " ".join(f"-{name}" for name in [*names, "@search", "cluster|meet"])
    server = start_from(*(f'rename-command {name} ""' for name in names), f"user a +@all {rules}")
    client = server.connect()
    assert client("DEBUG", "HELP").text.startswith("ERR unknown command")
    assert "Unknown command" in client("ACL", "SETUSER", "a", "-vaddd").text


def test_a_built_in_module_is_accepted_with_its_arguments(start_from):
    server = start_from("loadmodule /opt/lib/redisbloom.so INITIAL_SIZE 400 error_rate 0.004")
    assert server.connect()("CONFIG", "GET", "bf-initial-size")[1] == b"400"


@pytest.mark.parametrize("line", ["loadmodule redisbloom.so SIZE 1", 'rename-command vaddd ""'])
def test_a_typo_is_still_an_error(tmp_path, line):
    (tmp_path / "a.conf").write_text(line)
    assert "a.conf:1: bad value" in refusal_of(Server(tmp_path, config=tmp_path / "a.conf"))


def test_servers_with_one_seed_scan_alike(start):
    def order(seed):
        client = start(hash_seed=seed).connect()
        client("MSET", *range(400))
        return client("SCAN", 0, "COUNT", 50)

    assert order("a") == order("a") != order("b")


def test_the_zone_is_shown(start):
    client = start(availability_zone="west-1").connect()
    assert client.info()["availability_zone"] == "west-1"
    assert client("HELLO", 3)[b"availability_zone"] == b"west-1"


def test_import_mode_leaves_expiry_to_the_source(server, client):
    assert client("CLIENT", "IMPORT-SOURCE", "ON") == Error("ERR Server is not in import mode")
    client.pipeline([("CONFIG", "SET", "import-mode", "yes"), ("CLIENT", "IMPORT-SOURCE", "ON")])
    client("SET", "k", 1, "PX", 1)
    other = server.connect()
    wait_until(lambda: other("GET", "k") is None)
    assert client("INCR", "k") == 2
    client("CONFIG", "SET", "import-mode", "no")
    wait_until(lambda: client("DBSIZE") == 0)


def test_commandlog_keeps_large_requests_and_replies(client):
    client("CONFIG", "SET", "commandlog-request-larger-than", 200, "slowlog-log-slower-than", -1)
    client(
        "CONFIG", "SET", "commandlog-reply-larger-than", 300, "commandlog-large-reply-max-len", 2
    )
    client.pipeline([("SET", "k", "v" * 400), ("GET", "k"), ("STRLEN", "k")])
    client.pipeline([("MULTI",), ("GETRANGE", "k", 0, 299), ("GETEX", "k"), ("EXEC",)])
    client("CONFIG", "SET", "commandlog-reply-larger-than", -1)

    def log(kind):
        return [(entry[2], entry[3][0]) for entry in client("COMMANDLOG", "GET", -1, kind)]

    assert log("large-request") == [(428, b"SET")]
    assert log("large-reply") == [(408, b"GETEX"), (308, b"GETRANGE")]
    assert client("COMMANDLOG", "RESET", "large-reply") == "OK"
    client("CONFIG", "SET", "commandlog-execution-slower-than", 0)
    assert [client("COMMANDLOG", "LEN", kind) for kind in ("slow", "large-reply")] == [1, 0]
    assert client("COMMANDLOG", "LEN", "huge").text.startswith("ERR type should be one of")
