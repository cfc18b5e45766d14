"""Prometheus's own checker accepts our metrics, and the usual Redis exporter can read us."""

import subprocess
import time

from support.replication import follow, settle
from support.server import ROOT, free_port, frozen, wait_until
from support.web import fetch, samples


def debian_program(package, program):
    folder = subprocess.check_output([ROOT / "scripts/debian-program", package], text=True)
    return f"{folder.strip()}/usr/bin/{program}"


def exercise(client):
    client.pipeline([["SET", "a", 1, "EX", 100], ["GET", "a"], ["LPOP", "a"], ["CLIENT", "ID"]])


def test_promtool_accepts_our_metrics(start):
    port = free_port()
    server = start(metrics_port=port)
    client = server.connect()
    follow(start(), server)
    exercise(client)
    assert client("WAIT", 1, 0) == 1
    client("EVAL", "return {err=ARGV[1]}", 0, b'a"}\\\x7f x')
    text = fetch(port, "/metrics")[1]
    assert len(samples(text)) > 40
    assert "cinnabar_replica_lag_bytes{" in text
    command = [debian_program("prometheus", "promtool"), "check", "metrics"]
    result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_both_neighbours_count_the_seconds_that_a_replica_is_silent(start):
    def seconds(server, name):
        return samples(fetch(server.settings["metrics_port"], "/metrics")[1])[f"cinnabar_{name}"]

    master = start(metrics_port=free_port())
    settle(master, middle := follow(start(), master))
    settle(master, last := follow(start(metrics_port=free_port()), middle))
    lag = f'replica_lag_seconds{{replica="0",address="127.0.0.1:{middle.port}"}}'
    with frozen(middle.process):
        wait_until(lambda: seconds(master, lag) and seconds(last, "master_silence_seconds"))
    wait_until(lambda: seconds(master, lag) == 0)


def test_a_hung_server_is_not_ready(start):
    """It takes five seconds, which is too long for the tests that run in every build."""
    port = free_port()
    server = start(metrics_port=port, enable_debug_command="yes")
    server.connect().send("DEBUG", "SLEEP", 3600)
    try:
        wait_until(lambda: time.sleep(0.1) or fetch(port, "/readyz") == (503, "a worker is hung\n"))
        assert fetch(port, "/healthz")[0] == 200
    finally:
        server.kill()


def test_the_redis_exporter_scrapes_without_error(start):
    server, port = start(slowlog_log_slower_than=0), free_port()
    exercise(server.connect())
    command = [
        debian_program("prometheus-redis-exporter", "prometheus-redis-exporter"),
        f"-redis.addr=127.0.0.1:{server.port}",
        f"-web.listen-address=127.0.0.1:{port}",
    ]

    def scrape():
        try:
            return samples(fetch(port, "/metrics")[1])
        except ConnectionRefusedError:
            return None

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as exporter:
        try:
            found = wait_until(scrape)
        finally:
            exporter.kill()
        assert "level=error" not in exporter.stderr.read()
    assert found["redis_up"] == found['redis_db_keys_expiring{db="db0"}'] == 1
    assert found['redis_exporter_last_scrape_error{err=""}'] == 0
    assert found['redis_commands_total{cmd="get"}'] == 1
    assert found['redis_errors_total{err="WRONGTYPE"}'] == 1
    assert found['redis_latency_percentiles_usec{cmd="get",quantile="50"}'] > 0
    assert found["redis_slowlog_length"] >= 4
