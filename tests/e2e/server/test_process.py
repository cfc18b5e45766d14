"""The server as launchers, init systems and ps see it."""

import json
import os
import re
import resource
import signal
import subprocess
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from support.logs import rewrite
from support.resp import Connection, Error
from support.server import CINNABAR, Server, wait_until


def link(folder, name):
    (folder / name).symlink_to(CINNABAR.resolve())
    return folder / name


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def proc(server, name):
    return Path(f"/proc/{server.process.pid}") / name


def title(server):
    return proc(server, "cmdline").read_text().rstrip("\0")


# Names and modes


@pytest.mark.parametrize("product", ["Redis", "Valkey"])
def test_the_version_has_the_form_of_the_programs_name(tmp_path, product):
    program = link(tmp_path, f"{product.lower()}-server")
    form = product + r" server v=\d+\.\d+\.\d+ sha=0{8}:0 malloc=\S+ bits=64 build=[0-9a-f]{16}\n"
    assert re.fullmatch(form, run(program, "--version").stdout)
    assert re.fullmatch(form, run(program, "-v").stdout)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("redis-server --test-memory 1", "--test-memory is not supported"),
        ("redis-server --check-system", "--check-system is not supported"),
        ("redis-server missing.conf --sentinel", "no Sentinel mode"),
        ("valkey-sentinel missing.conf", "no Sentinel mode"),
        ("redis-check-rdb missing.rdb", "use cinnabar-check"),
    ],
)
def test_other_jobs_of_redis_are_refused(tmp_path, command, cause):
    name, *arguments = command.split()
    result = run(link(tmp_path, name), *arguments)
    assert result.returncode == 1
    assert cause in result.stderr


# The title


def test_the_title_follows_its_template_and_the_address(start, tmp_path):
    server = start(binary=link(tmp_path, "redis-server"), timeout=7)
    client = server.connect()
    assert title(server) == f"{server.binary} 127.0.0.1:{server.port}"
    assert client("CONFIG", "SET", "bind", "127.0.0.2 127.0.0.1") == "OK"
    assert title(server) == f"{server.binary} 127.0.0.2:{server.port}"
    template = " {{a}} {port} {tls-port} {config-file}{unixsocket} {server-mode}"
    assert client("CONFIG", "SET", "proc-title-template", template) == "OK"
    assert title(server) == f"{{a}}}} {server.port} 0 -"
    for wrong in ["{x}", "{PORT}", "{port", " ", "{server-mode}"]:
        assert "is invalid" in client("CONFIG", "SET", "proc-title-template", wrong).text


def test_a_title_may_name_a_socket_that_is_set_later(start):
    assert title(start(proc_title_template="{unixsocket}", unixsocket="s")) == "s"


def test_a_title_longer_than_the_arguments_spares_the_environment(start):
    server = start(environment={"TZ": "XXX-5:30"})
    client = server.connect()
    assert client("CONFIG", "SET", "proc-title-template", "x" * 100_000) == "OK"
    assert set(title(server)) == {"x"}
    assert len(title(server)) > len(" ".join(server.command_line()))
    client("CONFIG", "SET", "log-timestamp-format", "iso8601", "proc-title-template", "short")
    client("EVAL", "redis.log(redis.LOG_WARNING, 'now')", 0)
    assert "+05:30 # now" in server.log()
    assert title(server) == "short"


def test_secrets_are_hidden_even_without_a_title(tmp_path):
    server = Server(tmp_path, set_proc_title="no")
    flags = ["--user", "ann", "on", ">one", "+@all", "--MasterAuth two", "--requirepass", "--three"]
    server.process = subprocess.Popen([*server.command_line(), *flags, "--timeout", "70"])
    try:
        wait_until(server.is_ready)
        shown = ["--user", "*", "--MasterAuth", "*", "--requirepass", "*", "--timeout", "70"]
        assert title(server).split("\0") == server.command_line() + shown
        client = server.connect()
        assert client("AUTH", "--three") == client("AUTH", "ann", "one") == "OK"
    finally:
        server.stop()


# Init systems


@pytest.mark.parametrize("name", ["redis", "valkey"])
def test_a_daemon_has_a_default_pid_file(tmp_path, name):
    (folder := tmp_path / "run").mkdir()
    script = 'mount --bind "$0" /var/run && exec "$@"'
    with_own_folder = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
    if run(*with_own_folder, "true").returncode:
        pytest.skip("a test cannot have its own /var/run here")
    program = link(tmp_path, f"{name}-server")
    server = Server(tmp_path, program, launcher=with_own_folder, daemonize="yes")
    assert run(*server.command_line()).returncode == 0
    with Connection(server.port) as client:
        try:
            assert int((folder / f"{name}.pid").read_text()) == client.info("server")["process_id"]
            assert client("CONFIG", "GET", "pidfile")[1] == f"/var/run/{name}.pid".encode()
        finally:
            client.send("SHUTDOWN")
        wait_until(lambda: not any(folder.iterdir()))


@pytest.mark.parametrize("mode", ["upstart", "auto"])
def test_upstart_sees_the_server_stop_itself(tmp_path, mode):
    settings = {"supervised": mode, "daemonize": "yes", "pidfile": tmp_path / "pid"}
    server = Server(tmp_path, environment={"UPSTART_JOB": "redis"}, **settings)
    server.launch()
    try:
        assert os.WIFSTOPPED(os.waitpid(server.process.pid, os.WUNTRACED)[1])
        server.process.send_signal(signal.SIGCONT)
        wait_until(server.is_ready)
        info = server.connect().info("server")
        assert (info["process_supervised"], info["process_id"]) == ("upstart", server.process.pid)
    finally:
        server.stop()


def test_a_missing_supervisor_is_only_a_warning(start):
    server = start(supervised="upstart")
    assert server.connect().info("server")["process_supervised"] == "no"
    assert "UPSTART_JOB is not set" in server.log()


# The kernel


def test_the_oom_score_follows_the_settings_and_the_role(start, server):
    def score():
        return int(proc(replica, "oom_score_adj").read_text())

    if int(Path("/proc/self/oom_score_adj").read_text()) > 600:
        pytest.skip("lowering the score needs a privilege")
    launcher = ["choom", "-n", "600", "--"]
    replica = start(launcher=launcher, oom_score_adj="relative", oom_score_adj_values="10 700 0")
    client = replica.connect()
    assert client("CONFIG", "GET", "oom-score-adj")[1] == b"yes"
    assert score() == 610
    client("REPLICAOF", "127.0.0.1", server.port)
    wait_until(lambda: score() == 1000)
    assert client("CONFIG", "SET", "oom-score-adj", "absolute") == "OK"
    assert score() == 700
    assert client("CONFIG", "SET", "oom-score-adj", "no") == "OK"
    assert score() == 600
    assert "wrong number" in client("CONFIG", "SET", "oom-score-adj-values", "1 2").text
    assert "between -2000" in client("CONFIG", "SET", "oom-score-adj-values", "1 2 2001").text


def test_threads_keep_to_their_cpu_lists(start):
    def cpus_of(name):
        tasks = proc(server, "task").glob("*/comm")
        named = [int(task.parent.name) for task in tasks if task.read_text() == name + "\n"]
        return set().union(*map(os.sched_getaffinity, named))

    cpus = os.sched_getaffinity(0)
    if len(cpus) < 2:
        pytest.skip("this needs two CPUs")
    low, high = min(cpus), max(cpus)
    server = start(threads=None, server_cpulist=high, bgsave_cpulist=f"{low}-{high}:9999")
    assert server.connect().info("server")["worker_threads"] == 1
    wait_until(lambda: cpus_of("saver") == {low} and cpus_of("reaper") == cpus)
    assert cpus_of("worker") == os.sched_getaffinity(server.process.pid) == {high}


def test_bad_cpu_lists_are_ignored_with_a_warning(start):
    lists = {"server": "0,", "bio": "1-0", "bgsave": "0-1:0", "aof_rewrite": "9999-2000000000"}
    server = start(**{f"{kind}_cpulist": text for kind, text in lists.items()})
    assert os.sched_getaffinity(server.process.pid) == os.sched_getaffinity(0)
    assert set(re.findall("cpulist '(.*)' is ignored", server.log())) == set(lists.values())


def test_a_crash_can_go_unreported(server, client):
    if client.info("memory")["mem_allocator"] == "libc":
        pytest.skip("a sanitizer makes its own report")
    resource.prlimit(server.process.pid, resource.RLIMIT_CORE, (0, 0))
    assert client("CONFIG", "SET", "crash-log-enabled", "no") == "OK"
    server.process.send_signal(signal.SIGSEGV)
    assert server.process.wait(60) == -signal.SIGSEGV
    server.kill()
    assert "crashed" not in server.log()


# Open files


def under_file_limit(limit):
    unprivileged = ["setpriv", "--bounding-set", "-sys_resource"] if os.geteuid() == 0 else []
    return ["prlimit", f"--nofile={limit}", *unprivileged]


def test_a_low_file_limit_serves_as_many_as_redis_and_still_saves(start, tmp_path):
    settings = {"threads": None, "appendonly": "yes", "logfile": tmp_path / "log"}
    server = start(launcher=under_file_limit(128), **settings)
    client = server.connect()
    most = client.info("clients")["maxclients"]
    assert most >= 96
    assert client("CONFIG", "SET", "maxclients", most + 1).text.endswith(f"try with {most}")
    wait_until(lambda: client.info("clients")["connected_clients"] == 1)
    assert [server.connect()("INCR", "n") for _ in range(most - 1)] == list(range(1, most))
    assert server.connect().read() == Error("ERR max number of clients reached")

    server.connections.pop(1).close()
    wait_until(lambda: client.info("clients")["connected_clients"] < most)
    replica = start(replicaof=f"127.0.0.1 {server.port}").connect()
    assert client("SAVE") == "OK"
    assert rewrite(client) == "ok"
    wait_until(lambda: replica("GET", "n") == b"%d" % (most - 1))
    assert "Too many open files" not in (tmp_path / "log").read_text()


def test_maxclients_can_follow_a_limit_that_is_raised_from_outside(start):
    server = start(launcher=under_file_limit(128))
    try:
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (256, 256))
    except PermissionError:
        pytest.skip("raising a hard limit needs a privilege")
    assert server.connect()("CONFIG", "SET", "maxclients", 200) == "OK"


def test_connections_never_get_the_last_descriptors(server, client):
    room = len(list(proc(server, "fd").iterdir())) + 12
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (room, room))
    crowd = [server.connect() for _ in range(20)]
    assert "out of file descriptors" in crowd[-1].read().text
    assert crowd[0]("SAVE") == "OK"


def test_a_file_limit_without_room_for_a_client_is_refused(tmp_path):
    result = run(*Server(tmp_path, launcher=under_file_limit(32), threads=4).command_line())
    assert result.returncode == 1
    assert "raise ulimit -n" in result.stderr


# The log


def last_line_after(server, message):
    server.connect()("EVAL", "redis.log(redis.LOG_WARNING, ARGV[1])", 0, message)
    return server.log_path.read_bytes().splitlines()[-1].decode()


def test_json_lines_stay_json(start):
    server = start(
        log_format="json", log_timestamp_format="iso8601", environment={"TZ": "XXX+3:30"}
    )
    text = 'a"}\\\n\x01\x7f\u00e9\U0001f600'
    entry = json.loads(last_line_after(server, text.encode() + b"\xff\xed\xa0\x80\xe2\x82"))
    offset = datetime.fromisoformat(entry.pop("timestamp")).utcoffset()
    assert offset == -timedelta(hours=3, minutes=30)
    message = text + r"\xff\xed\xa0\x80\xe2\x82"
    pid = server.process.pid
    assert entry == {"pid": pid, "role": "primary", "level": "warning", "message": message}
    assert json.loads(last_line_after(server, "\x01" * 5000))["message"] == "\x01" * 1023


def test_logfmt_lines_keep_their_fields(start):
    server = start(log_format="logfmt", log_timestamp_format="milliseconds")
    form = r"""pid=\d+ role=primary timestamp="\d{13}" level=warning message="a' b=' c\\\\\""""
    assert re.fullmatch(form, last_line_after(server, 'a" b="\nc\\'))
