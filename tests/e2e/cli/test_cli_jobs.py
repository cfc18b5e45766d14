"""The longer jobs of cinnabar-cli, and the same jobs done by redis-cli against this server."""

import json
import os
import re
import socket

import pytest

from support.cli import OURS, STOCK
from support.resp import encode
from support.server import in_parallel


@pytest.fixture(params=[OURS, STOCK], ids=["ours", "stock"])
def either(request, cli_for, server):
    return cli_for(server.port, request.param)


@pytest.fixture
def filled(client):
    client.pipeline(["SET", f"key:{i}", "x" * i] for i in range(300))
    client("RPUSH", "list", *range(7))
    client("HSET", "hash", "a", 1, "b", 2)
    client("SADD", "set", *range(3))
    client("ZADD", "zset", 1, "m")
    client("XADD", "stream", "*", "a", 1)
    return client


def test_scan(either, filled):
    assert sorted(either.output("--scan").split()) == sorted(map(bytes.decode, filled("KEYS", "*")))
    assert sorted(either.output("--scan", "--pattern", "*set").split()) == ["set", "zset"]


def test_scan_in_steps_of_a_chosen_size(cli, filled):
    assert len(cli.output("--scan", "--count", 1000).split()) == 305
    assert filled.info("commandstats")["cmdstat_scan"].startswith("calls=1,")


def test_biggest_keys(either, filled):
    report = either.output("--bigkeys")
    assert (
        "Sampled 305 keys in the keyspace!\nTotal key length in bytes is 2011 (avg len 6.59)"
        in report
    )
    assert re.search(r"Biggest string found \W+key:299\W+ has 299 bytes", report)
    assert re.search(r"Biggest   list found \W+list\W+ has 7 items", report)
    assert "300 strings with 44850 bytes (98.36% of keys, avg size 149.50)" in report
    for line in ["1 hashs with 2 fields", "1 sets with 3 members", "1 streams with 1 entries"]:
        assert line in report

    filled("BF.ADD", "bloom", "x")
    report = either.output("--memkeys")
    for key in ["list", "bloom"]:
        assert re.search(rf"found \W+{key}\W+ has {filled('MEMORY', 'USAGE', key)} bytes", report)
    assert "Sampled 306 keys" in either.output("--bigkeys")


def test_a_refused_job_fails(cli, filled, tmp_path):
    filled("ACL", "SETUSER", "default", "-strlen", "-info", "-ping", "-sync")
    for job in [["--bigkeys"], ["--stat"], ["--latency"], ["--rdb", tmp_path / "copy.rdb"]]:
        assert "NOPERM" in cli.failure(*job)
    assert not list(tmp_path.glob("copy*"))


def test_stat(either, filled):
    filled.pipeline([["SELECT", 2], ["SET", "elsewhere", 1]])
    terminal = either.on_terminal("--stat", "-i", 0.01)
    terminal.expect("keys       mem      clients blocked requests            connections")
    terminal.expect("\n")
    assert re.fullmatch(r"306 +[\d.]+[KM] +\d +0 +\d+ \(\+0\) +\d+ +", terminal.expect("\n"))
    assert "(+1)" in terminal.expect("\n")


def test_latency(either):
    least, most, mean, count = map(float, either.output("--latency", "-i", 0.03).split())
    assert least <= mean <= most and count >= 1
    terminal = either.on_terminal("--latency")
    assert re.search(r"min: \d+, max: \d+, avg: \d+\.\d\d $", terminal.expect("(2 samples)"))


def test_reports_can_be_counted(cli):
    assert len(cli.output("--stat", "-r", 3, "-i", 0.001).splitlines()) == 2 + 3
    reports = cli.output("--latency-history", "--json", "-r", 2, "-i", 0.001).splitlines()
    assert [json.loads(report)["count"] for report in reports] == [1, 1]


def test_pipe(either, client):
    commands = b"".join(encode("SET", i, "\r\n" * 50, "GET") for i in range(10_000)) * 2
    assert either.output("--pipe", feed=commands + b"INCR n\r\n") == (
        "All data transferred. Waiting for the last reply...\n"
        "Last reply received from server.\n"
        "errors: 0, replies: 20001\n"
    )
    assert client("DBSIZE") == 10_001
    status, output, errors = either("--pipe", feed="INCR 1\r\nINCR n\r\n")
    assert status == 1 and "errors: 1, replies: 2" in output and "not an integer" in errors


def test_pipe_with_untidy_or_damaged_input(cli, client):
    untidy = "\ufeffINCR n\r\n\nCLIENT REPLY SKIP\nINCR n\nINCR n"
    assert "errors: 0, replies: 2" in cli.output("--pipe", feed=untidy)
    whole = encode("INCR", "n")
    assert "ends within command 2" in cli.failure("--pipe", feed=whole + whole[:-3])
    assert "Command 2 of the input is malformed" in cli.failure(
        "--pipe", feed=whole + b"*x\r\n" + whole
    )
    assert client("GET", "n") == b"5"
    assert "in time" in cli.failure("--pipe", "--pipe-timeout", 0.05, feed="BLPOP empty 0\n")
    assert cli.failure("--pipe", feed="QUIT\n" + "PING\n" * 100_000).count("closed") == 1


def test_a_downloaded_snapshot_can_be_served(either, filled, start, tmp_path):
    noise = os.urandom(300_000)
    filled("SET", "noise", noise)
    (tmp_path / "copy").mkdir()
    either.output("--rdb", tmp_path / "copy/dump.rdb")
    copy = start(folder=tmp_path / "copy").connect()
    assert (copy("DBSIZE"), copy("GET", "noise")) == (306, noise)
    assert noise in os.fsencode(either.output("--rdb", "-"))


def test_a_broken_download_keeps_the_earlier_one(cli_for, tmp_path):
    backup = tmp_path / "backup.rdb"
    backup.write_text("yesterday's")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        cli = cli_for(listener.getsockname()[1])

        def serve():
            with listener.accept()[0] as peer:
                for reply in [b"+OK\r\n", b"\n\n$100000\r\n" + bytes(70_000)]:
                    peer.recv(100)
                    peer.sendall(reply)

        _, errors = in_parallel(serve, lambda: cli.failure("--rdb", backup))
    assert "closed the connection" in errors
    assert list(tmp_path.iterdir()) == [backup] and backup.read_text() == "yesterday's"


def test_a_download_follows_a_link_and_reports_a_bad_path(cli, tmp_path):
    (tmp_path / "real").touch()
    (tmp_path / "link").symlink_to("real")
    cli.output("--rdb", tmp_path / "link")
    assert (tmp_path / "real").read_bytes().startswith(b"REDIS")
    assert "No such file" in cli.failure("--rdb", tmp_path / "absent/dump.rdb")
    assert "Is a directory" in cli.failure("--rdb", tmp_path)


def test_progress_shows_only_on_a_terminal(cli, filled, tmp_path):
    with (tmp_path / "output").open("w") as output:
        for job, progress in [
            (["--scan"], "Listed "),
            (["--bigkeys"], " of 305 keys"),
            (["--rdb", tmp_path / "copy.rdb"], "Waiting for the server"),
        ]:
            status, shown = cli.on_terminal(*job, stdout=output).finish()
            assert status == 0 and progress in shown
            assert progress not in cli(*job).errors
    terminal = cli.on_terminal("--pipe")
    terminal.type("PING\n\x04")
    assert "Sent 1 commands" in terminal.finish()[1]


def test_scripts_and_repeats(either, tmp_path):
    script = tmp_path / "add.lua"
    script.write_text("return redis.call('INCRBY', KEYS[1], ARGV[1])")
    assert either.output("-n", 1, "-r", 2, "--eval", script, "n", ",", 5) == "5\n10\n"


@pytest.mark.parametrize("protocol", ["-2", "-3"])
def test_streams(either, client, protocol):
    monitor = either.on_terminal(protocol, "MONITOR")
    monitor.expect("OK")
    subscriber = either.on_terminal(protocol, "PSUBSCRIBE", "n*")
    subscriber.expect("3) (integer) 1")
    client("PUBLISH", "news", "hello")
    subscriber.expect('3) "news"\r\n4) "hello"')
    monitor.expect('] "PUBLISH" "news" "hello"')


def test_help_and_completion_at_the_prompt(either):
    terminal = either.on_terminal()
    terminal.expect("> ")
    terminal.type("help zscore\r")
    assert "key member" in terminal.expect("summary:")
    terminal.expect("group:")
    terminal.expect("> ")
    terminal.type("dbsi\t\r")
    terminal.expect("(integer) 0")
