"""What the server takes from the system, and how it fares when the system refuses."""

import os

import pytest

from support.faults import Shortage, thread_limit
from support.logs import await_rewrite, crash_and_restart, rewrite
from support.process import mappings, room_to_regrow, skip_without_slab, status
from support.replication import follow, info, settle
from support.server import Server, free_port, wait_until
from support.web import fetch

MB = 1 << 20


def store(client, count, size):
    script = "local v = ('v'):rep(ARGV[2]) for i = 1, ARGV[1] do redis.call('SET', i, v) end"
    assert client("EVAL", script, 0, count, size) is None


@pytest.mark.parametrize("size", [20_000, 32_768, 100_000, MB])
def test_a_large_value_takes_only_the_pages_that_it_fills(server, client, size):
    skip_without_slab(client)
    count, page = 100 * MB // size, os.sysconf("SC_PAGESIZE")
    empty = status(server, "RssAnon")
    store(client, count, size)
    wait_until(
        lambda: status(server, "RssAnon") < empty + count * (size // page + 1) * page + 6 * MB
    )


@pytest.mark.parametrize("size", [1000, 20_000])
def test_the_kernel_is_not_asked_to_refill_memory_that_was_given_back(start, size):
    server = start(activedefrag="no")
    client, count = server.connect(), 100 * MB // size
    skip_without_slab(client)
    store(client, count, size)
    full = status(server, "VmRSS")
    client("DEL", *(i for i in range(count) if i * size % MB > MB // 10))
    wait_until(lambda: status(server, "VmRSS") < full - 60 * MB)
    assert room_to_regrow(server) < 4 * MB


def test_huge_pages_are_allowed_unless_disabled_at_start(start):
    client = start().connect()
    assert client("CONFIG", "GET", "disable-thp") == [b"disable-thp", b"no"]
    assert "immutable" in client("CONFIG", "SET", "disable-thp", "yes").text

    server = start(disable_thp="yes")
    store(server.connect(), 50_000, 1000)
    assert status(server, "THP_enabled") == 0
    assert sum(one["AnonHugePages"] for one in mappings(server) if "hg" in one["VmFlags"]) == 0


@pytest.fixture
def start_limited(start, client):
    """Starts a server under a limit on its address space, in MB."""
    skip_without_slab(client)
    return lambda limit, **more: start(launcher=["prlimit", f"--as={limit * MB}"], **more)


@pytest.mark.parametrize(("workers", "data"), [(2, 400 * MB), (64, 160 * MB)])
@pytest.mark.parametrize("size", [1000, 20_000])
def test_an_address_limit_is_left_for_data(start_limited, workers, data, size):
    client = start_limited(512, threads=workers).connect()
    store(client, data // size, size)
    assert client("DBSIZE") == data // size


def test_small_and_large_values_can_each_have_the_addresses_of_the_other(start_limited):
    """Twice the data would not fit. Once leaves room for the allocator's steps and records."""
    server = start_limited(256)
    client = server.connect()
    empty = status(server, "VmRSS")
    for size in [1000, 20_000, 1000]:
        store(client, 110 * MB // size, size)
        client("FLUSHALL")
        wait_until(lambda: status(server, "VmRSS") < empty + 15 * MB)


def test_a_low_address_limit_means_fewer_workers(start_limited):
    assert start_limited(80, threads=None).connect().info("server")["worker_threads"] == 1


def test_the_deepest_script_fits_whatever_the_stack_limit(start):
    client = start(launcher=["prlimit", f"--stack={MB // 2}"]).connect()
    script = """
        local depth = 0
        local function descend()
            depth = depth + 1
            string.gsub(('ab'):rep(2500), ('a*b+'):rep(2500), '')
            string.gsub('a', 'a', descend)
        end
        xpcall(descend, descend) -- An error handler may go a little past the limit.
        return depth"""
    assert client("EVAL", script, 0) > 200


@pytest.fixture
def threads(tmp_path):
    return Shortage(tmp_path, "thread")


def test_saving_logging_and_serving_a_replica_need_no_new_thread(start, threads):
    server = start(environment=threads.environment)
    client = server.connect()
    threads.refuse()
    client("SET", "saved", 1)
    assert client("SAVE") == "OK"
    assert rewrite(client) == "ok"
    assert client("CONFIG", "SET", "appendonly", "yes") == "OK"
    assert await_rewrite(client) == "ok"
    client("SET", "logged", 1)
    settle(server, follow(start(), server))

    threads.mend()
    server.settings["appendonly"] = "yes"
    assert crash_and_restart(server)("EXISTS", "saved", "logged") == 2


def test_a_full_sync_without_a_thread_fails_and_is_tried_again(start, threads):
    master, replica = start(), start(environment=threads.environment)
    master.connect()("SET", "k", "new")
    client = replica.connect()
    client("SET", "k", "old")
    threads.refuse()
    follow(replica, master)
    wait_until(lambda: "no thread can be" in info(replica).get("master_link_error", ""))
    assert client("GET", "k") == b"old"
    threads.mend()
    settle(master, replica)
    assert client("GET", "k") == b"new"


def test_a_scrape_without_a_thread_is_refused(start, threads):
    port = free_port()
    start(environment=threads.environment, metrics_port=port)
    threads.refuse()
    for _ in range(200):  # More than the server has slots for threads.
        assert fetch(port, "/metrics") == (503, "no thread can be started to collect metrics\n")
    threads.mend()
    assert fetch(port, "/metrics")[0] == 200


def test_a_connection_that_cannot_be_watched_is_the_only_loss(start, tmp_path):
    watches = Shortage(tmp_path, "watch")
    server = start(environment=watches.environment)
    client = server.connect()
    assert client("SET", "kept", 1) == "OK"
    watches.refuse()
    assert server.connect().is_closed()
    assert client("GET", "kept") == b"1"
    watches.mend()
    assert server.connect()("GET", "kept") == b"1"


@pytest.mark.parametrize(("allowed", "fewest", "most"), [(11, 1, 1), (20, 7, 9)])
def test_a_limit_on_threads_costs_workers(start, allowed, fewest, most):
    server = start(threads=16, environment=thread_limit(allowed))
    assert fewest <= info(server)["worker_threads"] <= most  # Allocators have threads too.
    assert "of 16 workers, because the system allows no more" in server.log()


def test_too_few_threads_are_a_clear_error(tmp_path):
    server = Server(tmp_path, environment=thread_limit(4))
    server.launch()
    assert server.process.wait(60) == 1
    assert "Raise the limit on processes" in server.log()
