"""INFO's figures move with what they measure."""

from support.replication import follow, info, settle
from support.server import wait_until

MB = 2**20


def test_memory_is_data_or_overhead(client):
    empty = client.info()
    client.pipeline(("SET", key, "v" * 200) for key in range(50_000))
    wait_until(lambda: client.info()["used_memory_overhead"] > empty["used_memory_overhead"] + 4e5)
    full = client.info()
    assert full["used_memory_dataset"] + full["used_memory_overhead"] == full["used_memory"]
    assert full["used_memory_dataset"] - empty["used_memory_dataset"] > 9 * MB
    assert 9 * MB < full["allocator_allocated"] <= full["allocator_active"]
    assert full["allocator_active"] <= full["allocator_resident"]


def test_work_is_counted_and_reset(start):
    client = start(threads=1).connect()
    client("SET", "k", 1)
    client.pipeline([("RESTORE", "copy", 0, client("DUMP", "k")), ("CONFIG", "GET", "*")])
    client.pipeline([("PING",)] * 50)
    client("EVAL", "for i = 1, 3e6 do end", 0)
    fields = client.info()
    assert fields["avg_pipeline_length_sum"] >= 56 > fields["avg_pipeline_length_cnt"]
    assert fields["eventloop_duration_sum"] >= fields["eventloop_duration_cmd_sum"] > 0
    assert fields["eventloop_cycles"] >= fields["eventloop_cycles_with_clients_processing"] > 0
    assert float(fields["used_cpu_user_main_thread"]) > 0
    assert fields["dump_payload_sanitizations"] == 1
    assert fields["io_thread_0"].startswith("clients=1,reads=")
    after = client.pipeline([("CONFIG", "RESETSTAT"), ("INFO",)])[1]
    assert b"io_thread_0:clients=1,reads=0,writes=0" in after
    assert b"eventloop_cycles:0" in after


def test_expiry_is_told_apart(start):
    server = start(enable_debug_command="yes")
    client = server.connect()
    client("DEBUG", "SET-ACTIVE-EXPIRE", 0)
    client.pipeline(("SET", key, 1, "PX", 1) for key in range(1000))
    wait_until(lambda: client.info()["expired_stale_perc"] == "100.00")
    client.pipeline([("GET", 0), ("SAVE",), ("DEBUG", "SET-ACTIVE-EXPIRE", 1)])
    wait_until(lambda: client.info()["expired_keys"] == 1000)
    assert client.info()["expired_keys_active"] == 999
    server.kill()
    assert info(server.start())["rdb_last_load_keys_expired"] == 999


def test_time_over_the_limit_is_counted(client):
    client.pipeline([("SET", "k", 1), ("CONFIG", "SET", "maxmemory", 1)])
    wait_until(lambda: client.info()["current_eviction_exceeded_time"])
    client("CONFIG", "SET", "maxmemory", 0)
    wait_until(lambda: not client.info()["current_eviction_exceeded_time"])
    assert client.info()["total_eviction_exceeded_time"] > 0


def test_a_pause_is_shown(client):
    client("CLIENT", "PAUSE", 10**8, "WRITE")
    fields = client.info()
    assert (fields["paused_reason"], fields["paused_actions"]) == ("client_pause", "write")


def test_replication_traffic_is_counted_at_both_ends(start, server, client):
    replica = follow(start(), server)
    settle(server, replica)
    client("SET", "k", "v" * MB)
    settle(server, replica)
    assert MB < info(replica)["total_net_repl_input_bytes"] < MB + 2000
    wait_until(lambda: MB < client.info()["total_net_repl_output_bytes"] < MB + 2000)
    assert info(replica)["master_total_sync_attempts"] == 1
