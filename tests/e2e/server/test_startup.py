"""Flags, the config file, CONFIG, and how the server starts and stops."""

import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support.resp import Error
from support.server import CINNABAR, free_port


def run(*arguments):
    command = [CINNABAR, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def refusal(*arguments):
    result = run(*arguments, "--bind", "127.0.0.1")
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    return result.stderr


def test_help_lists_settings_and_version_names_the_product():
    assert "--port 6379" in run("--help").stdout
    assert run("--version").stdout.startswith("Cinnabar server v=")


def test_taken_port_is_refused(server, tmp_path):
    message = refusal("--port", server.port, "--dir", tmp_path)
    assert f"127.0.0.1:{server.port}: Address already in use" in message


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--port", "70000"], "--port: bad value for port: argument must be between 0 and 65535"),
        (["--nonsense", "1"], "unknown setting 'nonsense'"),
        (["--databases", "1", "2"], "databases takes one value"),
        (["--loglevel", "loud"], "must be one of the following: debug, verbose, notice"),
        (["--dir", "/no/such/folder"], "No such file or directory"),
        (["--logfile", "/no/such/folder/log"], "cannot open the log file"),
        (["/no/such.conf"], "cannot open the config file /no/such.conf"),
        (['--"bad\nname"', "1"], "unknown setting 'bad name'"),
    ],
)
def test_bad_setting_is_refused_in_one_line(flags, message):
    assert message in refusal(*flags)


def test_mistake_in_a_file_names_its_line(tmp_path):
    (tmp_path / "a.conf").write_text("# fine\n\ndatabases many\n")
    assert "a.conf:3: bad value for databases" in refusal(tmp_path / "a.conf")


def test_file_reads_as_people_save_it_and_flags_win(start, tmp_path):
    text = '\ufeffDATABASES\t4\r\n\r\n  # don\'t\r\nloglevel "verbose"\r\nmaxclients 7'
    (tmp_path / "a.conf").write_bytes(text.encode())
    client = start(config=tmp_path / "a.conf", maxclients=9).connect(3)
    assert client("CONFIG", "GET", "databases", "logl*", "maxclients") == {
        b"databases": b"4",
        b"loglevel": b"verbose",
        b"maxclients": b"9",
    }
    assert client("SELECT", 4) == Error("ERR DB index is out of range")
    assert client.info("server")["config_file"] == str(tmp_path / "a.conf")


def test_config_set_changes_all_or_nothing(client):
    assert client("CONFIG", "SET", "proto-max-bulk-len", "2mb", "maxclients", 50) == "OK"
    assert client("CONFIG", "GET", "proto-max-bulk-len") == [b"proto-max-bulk-len", b"2097152"]
    assert "'loglevel'" in client("CONFIG", "SET", "maxclients", 60, "loglevel", "loud").text
    assert client("CONFIG", "GET", "maxclients") == [b"maxclients", b"50"]
    assert "immutable" in client("CONFIG", "SET", "databases", 2).text
    assert "protected" in client("CONFIG", "SET", "dir", "/").text
    assert "duplicate" in client("CONFIG", "SET", "maxclients", 5, "MAXCLIENTS", 6).text
    assert "Unknown option" in client("CONFIG", "SET", "nonsense", 1).text


def test_one_worker_runs_for_each_cpu_that_is_allowed(start):
    def workers(*launcher):
        return start(threads=None, launcher=launcher).connect().info("server")["worker_threads"]

    cpus = os.sched_getaffinity(0)
    assert workers("taskset", "-c", min(cpus)) == 1
    quotas = [
        *Path("/sys/fs/cgroup").glob("**/cpu.max"),
        *Path("/sys/fs/cgroup").glob("**/cpu.cfs_quota_us"),
    ]
    if not any(path.read_text()[0].isdigit() for path in quotas):
        assert workers() == min(len(cpus), 64)


def test_log_goes_to_its_file(start, tmp_path):
    server = start(logfile=tmp_path / "server.log")
    assert "Ready to accept connections" in (tmp_path / "server.log").read_text()
    assert server.log() == ""


@pytest.mark.parametrize("how", ["command", signal.SIGINT, signal.SIGTERM])
def test_stops_cleanly_and_frees_its_port(start, how):
    server = start(port=free_port())
    if how == "command":
        server.connect().send("SHUTDOWN", "NOSAVE")
    else:
        server.process.send_signal(how)
    assert server.process.wait(60) == 0
    socket.create_server(("127.0.0.1", server.port)).close()
