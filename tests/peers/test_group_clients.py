"""Sentinel clients, unmodified, ride out a group's failovers with no Sentinel running.

Each program in apps/ is given the members' ports, and keeps adding new numbers to a sorted set of
its own in database 1. Sidekiq's does so through a job. Meanwhile it answers these lines, and when
they end it reports which numbers were acknowledged, and what errors it saw.

    progress    a number that was taken after this request, once that has been acknowledged
    heard       the messages that it has had on the channel "news" (not Sidekiq's)
"""

import json
import subprocess
from contextlib import ExitStack

import pytest

from support import apps
from support.group import NAME, replication
from support.server import frozen, wait_until

SIDEKIQ_THREADS = 2


def connect(member):
    client = member.connect()
    if password := member.settings.get("requirepass"):
        assert client("AUTH", password) == "OK"
    assert client("SELECT", 1) == "OK"
    return client


def form(new_group, **settings):
    """The last member is the last choice for master. The default timeout is too long for a slow
    machine to cause a failover, and a master whose port refuses connections does not get it."""
    group = new_group(cluster_lossless="yes", **settings)
    for priority in (1, 1, 100):
        group.add(replica_priority=priority)
    return group.settle()


def set_timeout(members, milliseconds):
    for member in members:
        assert connect(member)("CONFIG", "SET", "cluster-node-timeout", milliseconds) == "OK"


def orders(key, members):
    login = {"password": word} if (word := members[0].settings.get("requirepass")) else {}
    return json.dumps({"key": key, "name": NAME, "ports": [m.port for m in members]} | login)


def assert_served(master, programs, news):
    """Each program's new writes reach this master, and its messages reach each subscriber."""
    client = connect(master)
    for key, ask in programs.items():
        number = ask("progress")
        wait_until(lambda: client("ZCOUNT", key, number, "+inf"))  # noqa: B023
        if key != "sidekiq":
            wait_until(lambda: client("PUBLISH", "news", news) >= 0 and news in ask("heard"))  # noqa: B023


def missing(client, key, report):
    return set(report["acknowledged"]) - set(map(int, client("ZRANGE", key, 0, -1)))


@pytest.mark.parametrize("password", [None, "secret"])
def test_clients_ride_out_a_planned_failover_and_a_crash(new_group, password):
    """They all run at once, to save time. Each asks first the member that is going to be killed,
    except redis-py at its defaults, which would spend up to 14 seconds on that one."""
    apps.need_debian_packages()
    node, python = apps.node(), apps.python_with_recent_redis_py()
    group = form(new_group, requirepass=password, masterauth=password)
    first, second, last = group.members
    seeds = [second, first, last]
    ruby = ["env", f"ORDERS={orders('sidekiq', seeds)}"]
    commands = {
        "redis-py": [python, "redis_py_group.py", orders("redis-py", seeds[::-1])],
        "hasty": [python, "redis_py_group.py", orders("hasty", seeds), "--no-retries"],
        "ioredis": [*node, "ioredis_group.js", orders("ioredis", seeds)],
        "node-redis": [*node, "node_redis_group.js", orders("node-redis", seeds)],
        "sidekiq": [*ruby, "ruby", "sidekiq_group.rb"],
    }
    worker = [*ruby, "sidekiq", "-r", "./sidekiq_group.rb", "-c", str(SIDEKIQ_THREADS)]
    with ExitStack() as running:
        running.enter_context(apps.process(first, worker, stdout=subprocess.DEVNULL))
        programs = {
            key: running.enter_context(apps.conversation(first, *command))
            for key, command in commands.items()
        }
        assert_served(first, programs, "at first")
        group.settle()
        wait_until(lambda: connect(last)("SENTINEL", "FAILOVER", NAME) == "OK")
        wait_until(lambda: group.master() is not first)
        assert_served(group.master(), programs, "after a planned failover")
        group.settle().master().kill()
        assert_served(group.master(), programs, "after a crash")

        reports = {key: ask.finish() for key, ask in programs.items()}
        client, jobs = connect(group.master()), reports.pop("sidekiq")
        for key, report in reports.items():
            assert not missing(client, key, report), (key, report["errors"])
        # Sidekiq pops a job before it runs it, so each failover can lose one for each thread.
        wait_until(lambda: len(missing(client, "sidekiq", jobs)) <= 2 * SIDEKIQ_THREADS)


def test_the_failover_detector_of_ioredis_leaves_a_frozen_master(new_group):
    """No connection closes, so only +switch-master can tell the client to move."""
    node = apps.node()
    group = form(new_group)
    options = json.dumps({"failoverDetector": True, "disconnectTimeout": 100})
    old, (heir, last) = group.master(), group.replicas()
    command = [*node, "ioredis_group.js", orders("ioredis", [last, heir, old]), options]
    with apps.conversation(old, *command) as ask:
        assert_served(old, {"ioredis": ask}, "at first")
        wait_until(lambda: connect(last)("PUBSUB", "NUMSUB", "+switch-master")[1] == 2)
        group.settle()
        with frozen(old.process):
            set_timeout([heir, last], 1000)
            new = wait_until(
                lambda: next((r for r in (heir, last) if replication(r)["role"] == "master"), None)
            )
            set_timeout([heir, last], 15000)
            assert_served(new, {"ioredis": ask}, "after a freeze")
            assert not missing(connect(new), "ioredis", ask.finish())
