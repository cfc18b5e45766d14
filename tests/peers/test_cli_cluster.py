"""cinnabar-cli -c and --cluster, with a Redis Cluster."""

from support.cluster import key_in, task_status
from support.server import peer_program
from support.terminal import CTRL_C

# Its nodes then hear of a change at once.
REDIS = {"peer": "redis", "cluster_ping_interval": 50}


def test_it_prints_what_redis_cli_does_and_cancels(new_cluster, cli_for):
    cluster = new_cluster(**REDIS).form(2)
    first, third = cluster.masters[0], cluster.add_master()
    cluster.settle()
    cli, stock = cli_for(first.port), cli_for(first.port, peer_program("redis", "cli"))
    lines = f"SET {key_in([9000])} v\nSET {key_in([8000])} v\nPING\n"
    assert cli("-c", feed=lines) == stock("-c", feed=lines)

    first("CONFIG", "SET", "rdb-key-save-delay", 30_000_000)  # Microseconds.
    terminal = cli.on_terminal(
        "--cluster", "rebalance", first.address, "--cluster-use-empty-masters"
    )
    terminal.expect("0 of 5461 slots")
    terminal.type(CTRL_C)
    assert terminal.finish()[0] == 1
    ((_, task, *_),) = third("CLUSTER", "MIGRATION", "STATUS", "ALL")
    assert task_status(third, task)["state"] == b"canceled"
    assert first.layout()[first.id] == ["-", "0-8191"]
