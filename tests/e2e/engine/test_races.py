"""Each test stops a thread inside the race that one rule closes, and fails without that rule."""

import socket

import pytest

from support.replication import follow, settle
from support.resp import Error
from support.server import free_port, wait_until
from support.web import fetch, samples


@pytest.fixture
def logged(start_checked):
    return start_checked(appendonly="yes", appendfsync="always")


def clients(server, count):
    return [server.connect_alone() for _ in range(count)]


def after_a_crash(server):
    server.kill()
    return server.start().connect()


# What was checked on arrival is checked again with the locks held.


def test_a_write_admitted_by_a_master_is_refused_by_the_replica_that_it_becomes(checked):
    writer, admin = clients(checked, 2)
    with socket.create_server(("127.0.0.1", 0)) as silent_master:
        with checked.paused_at("admitted", "set") as pause:
            writer.send("SET", "k", "v")
            pause.reached()
            assert admin("REPLICAOF", *silent_master.getsockname()) == "OK"
        assert writer.read() == Error("READONLY You can't write against a read only replica.")
        assert admin("GET", "k") is None


def test_a_transaction_is_refused_by_a_gate_that_closed_while_it_waited_to_lock(checked):
    writer, admin = clients(checked, 2)
    assert writer.pipeline([["MULTI"], ["SET", "k", "v"]]) == ["OK", "QUEUED"]
    with checked.paused_at("admitted", "exec") as pause:
        writer.send("EXEC")
        pause.reached()
        assert admin("CONFIG", "SET", "min-replicas-to-write", 1) == "OK"
    assert writer.read().text.startswith("EXECABORT Transaction discarded because of: NOREPLICAS")
    assert writer("GET", "k") is None


def test_a_write_is_held_by_a_pause_that_began_while_it_waited_to_lock(checked):
    writer, admin = clients(checked, 2)
    with checked.paused_at("admitted", "set") as pause:
        writer.send("SET", "k", "v")
        pause.reached()
        assert admin("CLIENT", "PAUSE", 600_000, "WRITE") == "OK"
    wait_until(lambda: admin.info("clients")["blocked_clients"] or admin("EXISTS", "k"))
    assert admin("GET", "k") is None
    assert admin("CLIENT", "UNPAUSE") == "OK"
    assert writer.read() == "OK"


def sign_in_alice(server):
    alice, admin = clients(server, 2)
    assert admin("ACL", "SETUSER", "alice", "on", "nopass", "~*", "+@all") == "OK"
    assert alice("AUTH", "alice", "any") == "OK"
    return alice, admin


def test_a_user_deleted_while_waiting_to_lock_does_not_write(checked):
    alice, admin = sign_in_alice(checked)
    with checked.paused_at("admitted", "set") as pause:
        alice.send("SET", "k", "v")
        pause.reached()
        assert admin("ACL", "DELUSER", "alice") == 1
    wait_until(lambda: admin.info("clients")["connected_clients"] == 1)
    assert admin("GET", "k") is None


def test_a_right_lost_while_waiting_to_lock_is_not_used(checked):
    alice, admin = sign_in_alice(checked)
    with checked.paused_at("admitted", "set") as pause:
        alice.send("SET", "k", "v")
        pause.reached()
        assert admin("ACL", "SETUSER", "alice", "resetkeys") == "OK"
    assert alice.read() == Error("NOPERM No permissions to access a key")
    assert admin("GET", "k") is None


def test_a_master_that_is_disowned_while_its_write_waits_to_lock_does_not_write(server, checked):
    settle(server, follow(checked, server))
    checked.disconnect_all()
    admin = checked.connect_alone()
    with checked.paused_at("admitted", "set") as pause:
        assert server.connect()("SET", "k", "the old master's") == "OK"
        pause.reached()
        assert admin("REPLICAOF", "NO", "ONE") == "OK"
        assert admin("MSET", "k", "the new master's") == "OK"
    wait_until(lambda: admin.info("clients")["connected_clients"] == 1)
    assert admin("GET", "k") == b"the new master's"


# Nobody hears of a write before the log has it.


@pytest.mark.parametrize("wakes_a_client", [False, True])
def test_a_write_that_was_published_survives_a_crash(logged, wakes_a_client):
    writer, subscriber, blocked = clients(logged, 3)
    assert writer("CONFIG", "SET", "notify-keyspace-events", "El") == "OK"
    subscriber("SUBSCRIBE", "__keyevent@0__:rpush")
    if wakes_a_client:
        blocked.send("BLPOP", "jobs", 0)
        wait_until(lambda: writer.info("clients")["blocked_clients"])
    with logged.paused_at("published", "messages") as pause:
        writer.send("RPUSH", "jobs", "a")
        pause.reached()
        assert subscriber.read() == [b"message", b"__keyevent@0__:rpush", b"jobs"]
        assert after_a_crash(logged)("LRANGE", "jobs", 0, -1) == [b"a"]


def test_an_element_that_woke_a_client_is_not_handed_out_again_after_a_crash(logged):
    writer, blocked = clients(logged, 2)
    blocked.send("BLPOP", "jobs", 0)
    wait_until(lambda: writer.info("clients")["blocked_clients"])
    with logged.paused_at("answered", "blocked") as pause:
        writer.send("RPUSH", "jobs", "a", "b")
        pause.reached()
        assert blocked.read() == [b"jobs", b"a"]
        assert after_a_crash(logged)("LRANGE", "jobs", 0, -1) == [b"b"]


def test_a_write_that_a_replica_has_survives_a_crash_of_its_master(logged, server):
    settle(logged, follow(server, logged))
    logged.disconnect_all()
    writer, monitor = clients(logged, 2)
    replica = server.connect()
    with logged.paused_at("locked", "echo") as pause:
        writer.send_all([("SET", "k", "v"), ("ECHO", "the turn goes on")])
        pause.reached()
        monitor.send("ROLE")  # It merges the journal, which wakes the replica's link.
        wait_until(lambda: replica("GET", "k"))
        assert after_a_crash(logged)("GET", "k") == b"v"


# A shard's clock never runs back.


@pytest.mark.parametrize("stall_ms", [1, 1100])
def test_a_stalled_command_does_not_see_an_earlier_time_than_the_one_before_it(checked, stall_ms):
    stalled, other = clients(checked, 2)
    assert other("SET", "k", "v", "EX", 3600) == "OK"
    with checked.paused_at("admitted", "pttl") as pause:
        stalled.send("PTTL", "k")
        pause.reached()
        at_first = other("PTTL", "k")
        wait_until(lambda: other("PTTL", "k") < at_first - stall_ms)
        seen = other("PTTL", "k")
    assert stalled.read() <= seen


# Nobody starves.


@pytest.mark.parametrize(
    "command",
    [
        pytest.param(["MGET", "other", "k"], id="many keys, which take the token after losing"),
        pytest.param(["SORT", "list", "BY", "nosort", "GET", "*"], id="the token's holder"),
    ],
)
def test_a_command_that_awaits_a_shard_is_not_overtaken(checked, command):
    holder, waiter, newcomer = clients(checked, 3)
    assert waiter("RPUSH", "list", "other", "k") == 2
    with checked.paused_at("awaiting", "shard") as awaiting:
        with checked.paused_at("locked", "set") as locked:
            holder.send("SET", "k", "first")
            locked.reached()
            waiter.send(*command)
            awaiting.reached()
        assert holder.read() == "OK"
        with checked.paused_at("locked-out", "append") as locked_out:
            newcomer.send("APPEND", "k", ", later")
            locked_out.reached()
    assert waiter.read() == [None, b"first"]
    assert newcomer.read() == len("first, later")


def test_a_watch_that_has_had_to_take_the_token_sees_the_next_write(checked):
    writer, watcher = clients(checked, 2)
    with checked.paused_at("locked", "set") as locked:
        writer.send("SET", "k", "before")
        locked.reached()
        with checked.paused_at("awaiting", "shard") as awaiting:
            watcher.send("WATCH", "k", "other")
            awaiting.reached()
    assert [writer.read(), watcher.read(), writer("SET", "k", "after")] == ["OK"] * 3
    assert watcher.pipeline([["MULTI"], ["EXEC"]]) == ["OK", None]


def test_a_command_that_has_long_awaited_the_token_is_not_overtaken(checked):
    holder, waiter, newcomer = clients(checked, 3)
    assert holder("SET", "k", "v") == "OK"
    with checked.spares_taken(), checked.paused_at("overdue", "token") as overdue:
        with checked.paused_at("locked", "randomkey") as locked:
            holder.send("RANDOMKEY")
            locked.reached()
            waiter.send("KEYS", "*")
            overdue.reached()
        assert holder.read() == b"k"
        with checked.paused_at("locked-out", "flushall") as locked_out:
            newcomer.send("FLUSHALL")
            locked_out.reached()
        overdue.resume()
        assert waiter.read() == [b"k"]  # Before a freed spare can take over its reactor.
    assert newcomer.read() == "OK"


# A writer does not wait for the saver, and still leaves it each value as it was at the cut.


@pytest.mark.parametrize("length", [3, 10_000])
def test_a_value_changed_before_the_saver_reaches_it_is_saved_as_it_was(checked, length):
    client = checked.connect()
    elements = [b"%d" % number for number in range(length)]
    assert client("RPUSH", "list", *elements) == length
    with checked.paused_at("cut", "snapshot") as pause:
        assert client("BGSAVE") == "Background saving started"
        pause.reached()
        assert client("LSET", "list", 1, "changed") == "OK"
        assert client("LPOP", "list") == b"0"
    wait_until(lambda: not client.info("persistence")["rdb_bgsave_in_progress"])
    assert after_a_crash(checked)("LRANGE", "list", 0, -1) == elements


# Readers share a shard, and counting keys needs none.


@pytest.mark.parametrize("read", [["GET", "k"], ["MGET", "k", "other"]])
def test_a_key_is_read_while_another_read_of_it_is_held_up(checked, read):
    stalled, reader, writer = clients(checked, 3)
    assert writer("SET", "k", "old", "EX", 3600) == "OK"
    with checked.paused_at("locked", "getrange") as locked:
        stalled.send("GETRANGE", "k", 0, -1)
        locked.reached()
        assert reader(*read) in (b"old", [b"old", None])
        with checked.paused_at("locked-out", "set") as locked_out:
            writer.send("SET", "k", "new")
            locked_out.reached()
    assert [stalled.read(), writer.read(), reader("GET", "k")] == [b"old", "OK", b"new"]


def test_keys_are_counted_while_a_writer_holds_its_shard(start_checked):
    port = free_port()
    server = start_checked(metrics_port=port)
    writer, monitor = clients(server, 2)
    assert writer("SET", "k", "v") == "OK"
    with server.paused_at("locked", "del") as locked:
        writer.send("DEL", "k")
        locked.reached()
        assert monitor("DBSIZE") == 1
        assert monitor.info("everything")["db0"].startswith("keys=1,")
        assert samples(fetch(port, "/metrics")[1])['cinnabar_keys{db="0"}'] == 1
    assert [writer.read(), monitor("DBSIZE")] == [1, 0]


def test_a_write_that_was_read_survives_a_crash(logged):
    writer, reader = clients(logged, 2)
    with logged.paused_at("locked", "echo") as pause:
        writer.send_all([("SET", "k", "v"), ("ECHO", "the turn goes on")])
        pause.reached()
        assert reader("GET", "k") == b"v"
        assert after_a_crash(logged)("GET", "k") == b"v"


# Workers


def test_a_job_is_not_given_to_a_client_whose_hang_up_its_worker_has_yet_to_see(checked):
    producer, consumer = clients(checked, 2)
    consumer.send("BRPOP", "jobs", 0)
    wait_until(lambda: producer.info("clients")["blocked_clients"])
    with checked.paused_at("ready", "client") as pause:
        consumer.close()
        pause.reached()
        assert producer("LPUSH", "jobs", "job") == 1
        assert producer("LLEN", "jobs") == 1


def test_a_spare_serves_the_clients_of_a_worker_that_a_slow_command_holds(start_checked):
    server = start_checked(worker_placement="load")
    slow, reader, sleeper, subscriber = (server.connect() for _ in range(4))
    subscriber("SUBSCRIBE", "news")
    for _ in range(4):  # More often than there are spares.
        with server.paused_at("locked", "echo") as pause:
            slow.send_all([("ECHO", "first"), ("PING", "second")])
            pause.reached()
            slow.send("PING", "third")
            assert reader("PUBLISH", "news", "hello") == 1
            assert subscriber.read() == [b"message", b"news", b"hello"]
            assert sleeper("BLPOP", "nothing", 0.01) is None
        assert [slow.read() for _ in range(3)] == [b"first", b"second", b"third"]
    assert reader.info("stats")["relieved_workers"] >= 4


def test_a_publisher_that_is_held_up_keeps_back_no_other_publishers_message(checked):
    stalled, other, subscriber = clients(checked, 3)
    subscriber("SUBSCRIBE", "news")
    with checked.paused_at("locked", "echo") as pause:
        stalled.send_all([("PUBLISH", "news", "first"), ("ECHO", "slow")])
        pause.reached()
        assert other.pipeline([("PUBLISH", "news", "second"), ("PING",)]) == [1, "PONG"]
        assert [subscriber.read()[2] for _ in range(2)] == [b"first", b"second"]


# Eviction passes over a shard that is in use, and then cannot tell whether any key may go.


def test_a_write_past_the_limit_is_refused_though_a_shard_was_in_use(start_checked):
    # In cluster mode a key's shard follows from its name, and these two keys' shards differ.
    server = start_checked(cluster_enabled="yes", cluster_claim_all_slots="yes")
    holder, writer = clients(server, 2)
    beside = server.connect_beside(writer)
    limit = writer.info("memory")["used_memory"] + 2_000_000
    assert writer("CONFIG", "SET", "maxmemory-policy", "volatile-lru", "maxmemory", limit) == "OK"
    with server.paused_at("locked", "append") as pause:
        holder.send("APPEND", "held", "v")
        pause.reached()
        assert writer("SETRANGE", "free", 8_000_000, "v") == 8_000_001
        writer.send("SET", "free", "v")
        assert [beside("PING"), beside("PING")] == ["PONG", "PONG"]
    assert writer.read() == Error("OOM command not allowed when used memory > 'maxmemory'.")
