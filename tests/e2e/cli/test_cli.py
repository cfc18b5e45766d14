"""cinnabar-cli: its options, its output and the ways in which it connects."""

import json
import os
import re
import socket
import subprocess

import pytest

from support.cli import OURS, STOCK
from support.server import ROOT, free_port, in_parallel

EVERY_SHAPE = r"""
FLUSHALL
SET text "two words\n\"quoted\" \\ \x01\xff"
GET text
GET missing
RPUSH list a b c d e f g h i j k
LRANGE list 0 -1
LRANGE list 20 30
HSET hash a 1 b 2
HGETALL hash
HGETALL missing
SADD set 1 2
SMEMBERS set
SMEMBERS missing
ZADD zset 1.5 ann 2 bob
ZRANGE zset 0 -1 WITHSCORES
XADD stream 1-1 field value
XRANGE stream - +
3 INCR n
MULTI
PING
MGET text missing
EXEC
EVAL "redis.setresp(3) return {true, false, {map={a={map={b=1}}}}, {double=0.25}}" 0
"""


@pytest.mark.parametrize("protocol", ["-2", "-3"])
def test_output_is_that_of_redis_cli(cli, cli_for, server, protocol):
    stock = cli_for(server.port, STOCK)
    for layout in [["--no-raw"], [], ["--csv"], ["--raw", "-d", ",", "-D", ";"]]:
        expected = stock.output(protocol, *layout, feed=EVERY_SHAPE)
        assert "value" in expected
        assert cli.output(protocol, *layout, feed=EVERY_SHAPE) == expected
    for words in [["NOSUCH"], ["INFO", "cluster"]]:
        for layout in ["--raw", "--no-raw"]:
            assert cli(protocol, layout, *words).output == stock(protocol, layout, *words).output
    script = EVERY_SHAPE.replace(r"\xff", "")
    assert cli.output(protocol, "--json", feed=script) == stock.output(
        protocol, "--json", feed=script
    )


def test_a_map_of_many_lines_is_indented(cli, client):
    client("XADD", "s", "1-1", "a", "b")
    assert cli.output("-3", "--no-raw", "XREAD", "STREAMS", "s", 0) == (
        '1# "s" => \n   1) 1) "1-1"\n      2) 1) "a"\n         2) "b"\n'
    )


def test_text_is_readable_and_the_rest_is_escaped(cli, client):
    value = "朱砂 é 🙂 \x1b[2J \x00 \u009b \u202e".encode() + b" \xe4\xb8 \xed\xa0\x80"
    shown = r'"朱砂 é 🙂 \x1b[2J \x00 \xc2\x9b \xe2\x80\xae \xe4\xb8 \xed\xa0\x80"'
    client("SET", "k", value)
    assert cli.on_terminal("GET", "k").finish() == (0, shown + "\n")
    assert cli.output("GET", "k") == os.fsdecode(value) + "\n"
    cli.output(feed=f"SET copy {shown}")
    assert client("GET", "copy") == value

    for reply in [
        "{ok=ARGV[1]}",
        "{err=ARGV[1]}",
        "{verbatim_string={format='txt',string=ARGV[1]}}",
    ]:
        shown = cli("-3", "--no-raw", "EVAL", f"return {reply}", 0, "红\x1b]0;x\a").output
        assert shown.endswith("红\\x1b]0;x\\a\n")
    assert "\\x1b" in cli.failure("-e", "\x1b")


def test_json_is_always_valid(cli, client):
    client("HSET", "h", "名", b'"\\\x00\x7f\xff')
    client("ZADD", "z", "inf", "m")
    assert json.loads(cli.output("--json", "HGETALL", "h")) == {"名": '"\\\x00\x7f\ufffd'}
    quoted = json.loads(cli.output("--quoted-json", "HGETALL", "h"))
    assert quoted == {r"\xe5\x90\x8d": r"\"\\\x00\x7f\xff"}
    assert json.loads(cli.output("--json", "ZSCORE", "z", "m")) == "inf"
    assert json.loads(cli("--json", "GET", "z").output)["error"].startswith("WRONGTYPE")
    assert "redis_version:" in json.loads(cli.output("--json", "INFO"))
    assert cli.output("--json", "EVAL", "return {map={[1]=2}}", 0) == '{"1":2}\n'


def test_repeats_and_standard_input_as_an_argument(cli, client):
    assert cli.output("-r", 3, "-i", 0.001, "INCR", "n") == "1\n2\n3\n"
    assert cli.output("-r", 0, "INCR", "n") == ""
    value = os.urandom(3 << 20)
    assert cli.output("-x", "SET", "k", feed=value) == "OK\n"
    assert client("GET", "k") == value
    assert os.fsencode(cli.output("-D", "", "GET", "k")) == value


def test_a_script_from_a_file(cli, tmp_path):
    script = tmp_path / "script.lua"
    script.write_bytes(b"\xef\xbb\xbf-- Saved on Windows.\r\nreturn {KEYS, ARGV}\r\n")
    assert (
        cli.output("--json", "--eval", script, "a", "b", ",", "c", ",") == '[["a","b"],["c",","]]\n'
    )
    assert cli.output("--json", "--eval", script) == "[[],[]]\n"
    assert "absent.lua: No such file" in cli.failure("--eval", tmp_path / "absent.lua")
    assert "Is a directory" in cli.failure("--eval", tmp_path)


def test_lines_of_commands(cli):
    assert cli.output(feed="\ufeffSET a '1 2'\r\n\r\n get a\r\nQuit\r\nDEL a\r\n") == "OK\n1 2\n"
    status, output, errors = cli(feed='GET "a\nGET a')
    assert (status, output) == (1, "1 2\n") and errors.startswith("Line 1: a quote")
    assert cli(feed="INCR a\nPING\n")[:2] == (
        1,
        "ERR value is not an integer or out of range\n\nPONG\n",
    )
    assert cli("-e", feed="INCR a\nPING\n") == (
        1,
        "",
        "ERR value is not an integer or out of range\n",
    )
    assert "closed the connection" in cli.failure(feed="CLIENT KILL TYPE normal SKIPME no\nDEL a")
    assert cli.output("GET", "a") == "1 2\n"


def test_answers_stay_in_step_with_commands(cli):
    script = "CLIENT TRACKING on\nGET k\nSET k 1\nUNSUBSCRIBE a b\nECHO last"
    assert cli.output("-3", "--csv", feed=script).splitlines() == [
        *['"OK"', "NULL", '"OK"'],
        *['"unsubscribe","a",0', '"unsubscribe","b",0', '"last"'],
    ]
    assert "--rdb" in cli.failure("SYNC")
    assert "--pipe" in cli.failure("CLIENT", "REPLY", "OFF")


def test_a_subscriber_streams_until_the_server_stops(cli, server, client):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(cli.command("--json", "SUBSCRIBE", "news"), **pipes) as subscriber:
        try:
            assert json.loads(subscriber.stdout.readline()) == ["subscribe", "news", 1]
            client("PUBLISH", "news", "hello")
            assert json.loads(subscriber.stdout.readline()) == ["message", "news", "hello"]
            assert cli("SHUTDOWN", "NOSAVE") == (0, "", "")
        finally:
            server.stop()
        assert "closed the connection" in subscriber.stderr.read()
    assert subscriber.returncode == 1


def test_output_that_cannot_be_written_is_a_failure(cli):
    with open("/dev/full", "wb") as full:
        status, shown = cli.on_terminal("-r", -1, "PING", stdout=full).finish()
    assert (status, shown) == (1, "Cannot write the output: No space left on device\n")


def test_help_from_the_server(cli):
    assert "  ZSCORE key member\n  summary: " in cli.output("help", "zscore")
    assert "  MSET key value [key value ...]\n" in cli.output("HELP", "MSET")
    assert "LINSERT key <BEFORE | AFTER> pivot element\n" in cli.output("help", "@list")
    assert re.findall(r"  (CONFIG\b.*)", cli.output("help", "config", "get")) == [
        "CONFIG GET parameter [parameter ...]"
    ]
    assert "no such command" in cli.failure("help", "nosuch")


def test_signing_in(start, cli_for, tmp_path):
    server = start(requirepass="sesame", unixsocket=tmp_path / "s")
    cli = cli_for(server.port)
    assert cli("PING").output.startswith("NOAUTH")
    assert cli("-a", "sesame", "PING").errors.startswith("Warning")
    assert cli("--pass", "sesame", "--no-auth-warning", "PING") == (0, "PONG\n", "")
    assert "AUTH failed: WRONGPASS" in cli.failure("-a", "wrong", "PING", REDISCLI_AUTH="sesame")
    assert "SELECT failed" in cli.failure("-n", 99, "SET", "k", 1, REDISCLI_AUTH="sesame")
    cli.output("ACL", "SETUSER", "ann", "on", ">p@ss/:", "+@all", REDISCLI_AUTH="sesame")

    for arguments in [
        ["--user", "ann", "-a", "p@ss/:", "-n", 3],
        ["-p", free_port(), "-u", f"redis://ann:p%40ss%2f:@localhost:{server.port}/3"],
        ["-p", free_port(), "-s", tmp_path / "s", "--user", "ann", "-n", 3],
    ]:
        about = cli.output(*arguments, "-3", "CLIENT", "INFO", REDISCLI_AUTH="p@ss/:")
        assert {"user=ann", "db=3", "resp=3"} <= set(about.split())
    for credentials in ["sesame", ":sesame"]:
        assert cli.output("-u", f"redis://{credentials}@127.0.0.1/", "PING") == "PONG\n"

    terminal = cli.on_terminal("--askpass", "PING")
    terminal.expect("Password: ")
    terminal.type("sesame\n")
    assert terminal.finish() == (0, "\nPONG\n")


def test_tls(start, cli_for, tmp_path):
    for name in ["ca", "localhost", "client"]:
        command = f"openssl req -x509 -newkey ed25519 -noenc -subj /CN={name} -out {name}.crt"
        command += f" -keyout {name}.key" + (" -CA ca.crt -CAkey ca.key" if name != "ca" else "")
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    ca, port = tmp_path / "ca.crt", free_port()
    files = {
        "tls_cert_file": tmp_path / "localhost.crt",
        "tls_key_file": tmp_path / "localhost.key",
    }
    server = start(tls_port=port, tls_ca_cert_file=ca, **files)
    cli = cli_for(port)
    own = ["--tls", "--cert", tmp_path / "client.crt", "--key", tmp_path / "client.key"]

    value = "0123456789" * 300_000
    for each in [cli, cli_for(port, STOCK)]:
        assert each.output(*own, "--cacert", ca, "-x", "SET", "k", feed=value) == "OK\n"
        assert each.output(*own, "--insecure", "GETDEL", "k") == value + "\n"
    commands = f"ECHO {value[:50_000]}\n" * 200
    assert "errors: 0, replies: 200" in cli.output(*own, "--insecure", "--pipe", feed=commands)
    assert cli.output(*own, "--cacert", ca, "--sni", "localhost", "PING") == "PONG\n"
    assert "mismatch" in cli.failure(*own, "--cacert", ca, "--sni", "other", "PING")

    system = {"SSL_CERT_FILE": str(ca)}
    assert cli.output(*own[1:], "-u", "rediss://localhost", "PING", **system) == "PONG\n"
    assert "mismatch" in cli.failure(*own, "PING", **system)
    assert "certificate" in cli.failure(*own, "--cacert", tmp_path / "client.crt", "PING")
    assert "certificate required" in cli.failure("--tls", "--cacert", ca, "PING")
    assert "CA file 'absent': No such file" in cli.failure("--tls", "--cacert", "absent", "PING")
    assert "TLS failed" in cli.failure("-p", server.port, "--tls", "--insecure", "-t", 0.2, "PING")


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (b"|1\r\n+ttl\r\n:3\r\n(12345678901234567890\r\n", "(big number) 12345678901234567890"),
        (b"!5\r\nERR x\r\n", "(error) ERR x"),
        (b"HTTP/1.1 400 Bad Request\r\n", "not valid RESP"),
        (b"$1\r\nabc\r\n", "not valid RESP"),
        (b"=2\r\nab\r\n", "not valid RESP"),
        (b"*1\r\n" * 10_002, "not valid RESP"),
        (b"%9223372036854775807\r\n$9223372036854775807\r\nabc", "closed the connection"),
    ],
    ids=range(7),
)
def test_unusual_replies(cli_for, reply, outcome):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        cli = cli_for(listener.getsockname()[1])

        def serve():
            with listener.accept()[0] as peer:
                peer.recv(100)
                peer.sendall(reply)

        _, (status, output, errors) = in_parallel(serve, lambda: cli("--no-raw", "PING"))
    assert (output + errors).endswith(outcome + "\n")
    assert status == (0 if "number" in outcome else 1)


def test_misuse_and_absent_servers(cli_for, tmp_path):
    port = free_port()
    cli = cli_for(port)
    assert cli.failure("PING") == f"Could not connect to 127.0.0.1:{port}: Connection refused\n"
    assert "No such file" in cli.failure("-s", tmp_path / "absent", "PING")
    for arguments, cause in {
        "--ldb": "Unknown option '--ldb'",
        "--cluster-yes": "needs --cluster",
        "-n": "-n needs NUMBER",
        "-p 65536": "from 1 to 65535, not '65536'",
        "-i soon": "seconds, not 'soon'",
        "--scan --stat": "another job",
        "--scan PING": "takes no command",
        "-x": "needs a command",
        "-r 2 --scan": "-r needs",
        "--user ann": "needs a password",
        "--cacert ca.crt": "need --tls",
        "-u localhost": "redis://",
        "-u redis://:sesame%@localhost": "hexadecimal",
        "-u redis://:sesame@localhost:x": "port",
        "-u redis://localhost/a": "database",
        "-u redis://[::1": "lacks its ]",
    }.items():
        errors = cli.failure(*arguments.split(), status=2)
        assert cause in errors and "sesame" not in errors


def test_the_manual_page_has_every_option(cli_for):
    cli = cli_for(free_port())
    assert re.fullmatch(r"cinnabar-cli \d+\.\d+\.\d+\n", cli.output("--version"))
    page = (ROOT / "packaging/man/cinnabar-cli.1").read_text().replace("\\-", "-")
    described = set(re.findall(r"(?<= )--?\w[\w-]*", page)) - {"-1"}
    assert set(re.findall(r"^  (-\S+)", cli.output("--help"), re.MULTILINE)) == described


@pytest.mark.parametrize("name", ["redis-cli", "valkey-cli"])
def test_through_a_link_the_version_has_that_tools_form(cli_for, tmp_path, name):
    (tmp_path / name).symlink_to(OURS)
    for flag in ("--version", "-v"):
        version = cli_for(free_port(), tmp_path / name).output(flag)
        assert re.fullmatch(rf"{name} [7-9]\.\d+\.\d+\n", version)
