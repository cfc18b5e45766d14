"""Prometheus's own checker accepts our metrics, and the usual Redis exporter can read us."""

import subprocess

from support.server import ROOT, free_port, wait_until
from support.web import fetch, samples


def debian_program(package, program):
    folder = subprocess.check_output([ROOT / "scripts/debian-program", package], text=True)
    return f"{folder.strip()}/usr/bin/{program}"


def exercise(client):
    client.pipeline([["SET", "a", 1, "EX", 100], ["GET", "a"], ["LPOP", "a"], ["CLIENT", "ID"]])


def test_promtool_accepts_our_metrics(start):
    port = free_port()
    client = start(metrics_port=port).connect()
    exercise(client)
    client("EVAL", "return {err=ARGV[1]}", 0, b'a"}\\\x7f x')
    text = fetch(port, "/metrics")[1]
    assert len(samples(text)) > 40
    command = [debian_program("prometheus", "promtool"), "check", "metrics"]
    result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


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
