"""cinnabar-cli --cluster, with stand-ins for the nodes: its plans, and moves that go badly."""

import re
import signal
import subprocess

import pytest

from support.resp import Error
from support.server import free_port, wait_until
from support.terminal import CTRL_C, PATIENCE


def show_cluster(nodes, slots):
    """Node 0 has the ID a000..., node 1 b000..., and each is a master of these slots."""
    for number, node in enumerate(nodes):
        node.id = "abcdef"[number].ljust(40, "0")
    for node in nodes:
        lines = (
            f"{other.id} {other.address}@1 {'myself,' * (other is node)}master - 0 0 0 connected "
            f"{ranges}".strip()
            for other, ranges in zip(nodes, slots, strict=True)
        )
        node.replies["CLUSTER NODES"] = "".join(f"{line}\n" for line in lines).encode()
    return nodes


@pytest.fixture
def masters(scripted):
    return lambda *slots: show_cluster([scripted() for _ in slots], slots)


@pytest.fixture
def cli(cli_for):
    return cli_for(free_port())


def test_misuse_has_status_1(cli, server):
    for arguments, cause in {
        "": "needs ACTION",
        "mend": "Unknown action 'mend'",
        "reshard 127.0.0.1:1 --cluster-from all": "Use redis-cli",
        "create": "takes HOST:PORT...",
        "del-node 127.0.0.1:1": "takes HOST:PORT ID",
        "check nowhere": "'nowhere' is not HOST:PORT",
        "check 127.0.0.1 port": "is not HOST:PORT",
        "check --cluster-fast": "Unknown option '--cluster-fast'",
        "rebalance --cluster-threshold -1": "needs a percentage",
        "create a b c d e --cluster-replicas 1": "takes 6 nodes, not 5",
        f"info 127.0.0.1:{free_port()}": "Connection refused",
        f"info 127.0.0.1:{server.port}": "cluster support disabled",
    }.items():
        assert cause in cli.failure("--cluster", *arguments.split())
    status, output, _ = cli("--cluster", "help")
    assert status == 1 and "del-node HOST:PORT ID" in output and "--cluster-weight" in output


def test_a_node_that_is_silent_or_garbled(cli, masters):
    (node,) = masters("0-16384")
    assert "malformed CLUSTER NODES" in cli.failure("--cluster", "check", node.address)
    node.replies["CLUSTER NODES"] = None
    errors = cli.failure("--cluster", "check", node.address, "--cluster-timeout", 50)
    assert errors == f"Lost {node.address}: the server did not answer in time\n"


def test_check_finds_disagreement_holes_and_stray_keys(cli, masters):
    first, second = masters("0-99", "100-16383")
    second.replies["CLUSTER COUNTKEYSINSLOT 99"] = 3
    result = cli("--cluster", "check", first.address, "--cluster-search-multiple-owners")
    assert (
        result.status == 1 and f"{second.address} has keys in others' slots [99]" in result.output
    )

    stale = second.replies["CLUSTER NODES"]
    show_cluster([first, second], ["0-49 51-89", "100-16383"])
    second.replies["CLUSTER NODES"] = stale
    status, output, _ = cli("--cluster", "check", first.address)
    assert status == 1 and "[ERR] Nodes don't agree" in output and "missing:[50],[90-99]" in output


@pytest.mark.parametrize(
    ("hosts", "replicas", "shards"),
    [
        ("112233", 1, ["12", "23", "31"]),
        ("111222", 1, ["12", "12", "21"]),
        ("111222333", 2, ["123", "213", "312"]),
        ("1111222", 1, ["12", "12", "211"]),
        ("111112", 1, ["11", "11", "21"]),
    ],
)
def test_create_keeps_replicas_off_their_masters_hosts(cli, scripted, hosts, replicas, shards):
    nodes = [scripted(f"127.0.0.{host}") for host in hosts]
    for node in nodes:
        line = f"{node.port} :{node.port}@1 myself,master - 0 0 0 connected\n"
        node.replies["CLUSTER NODES"] = line.encode()
    addresses = [node.address for node in nodes]
    plan = cli.output(
        "--cluster", "create", "--cluster-replicas", replicas, *addresses, feed="no\n"
    )
    found = [re.findall(r"127\.0\.0\.(\d)", shard) for shard in plan.split("Master")[1:]]
    found = sorted(master + "".join(sorted(others)) for master, *others in found)
    assert found == shards
    assert ("[WARNING]" in plan) == ("11" in shards)
    assert {command for node in nodes for command in node.heard} == {"CLUSTER NODES", "DBSIZE"}


THIRDS = ["0-5460", "5461-10922", "10923-16383"]
EMPTY_TOO = "--cluster-use-empty-masters"


@pytest.mark.parametrize(
    ("slots", "options", "moves"),
    [
        ([*THIRDS, ""], "", []),
        (
            [*THIRDS, ""],
            EMPTY_TOO,
            ["a d [4096-5460]", "b d [5461-6826]", "c d [15019-16383]"],
        ),
        (THIRDS, "--cluster-weight b=0", ["b a [5461-8191]", "b c [8192-10922]"]),
        (THIRDS, "--cluster-weight a=2 c=0", ["b a [5461]", "c a [10923-16383]"]),
        (THIRDS, "--cluster-threshold 0", []),
        (["0-8291", "8292-16383"], "", []),
        (["0-8291", "8292-16383"], "--cluster-threshold 1", ["a b [8192-8291]"]),
        (["0-9 20-8201", "10-19 8202-16383"], "--cluster-weight a=0", ["a b [0-9],[20-8201]"]),
    ],
)
def test_rebalance_plans_few_moves_and_few_ranges(cli, masters, slots, options, moves):
    nodes = masters(*slots)
    plan = cli.output(
        "--cluster", "rebalance", nodes[0].address, *options.split(), "--cluster-simulate"
    )
    for node in nodes:
        plan = plan.replace(node.address, node.id[0])
    assert list(map(" ".join, re.findall(r"from (\w) to (\w)\n +slots:(.*)", plan))) == moves
    assert ("No rebalancing needed" in plan) == (not moves)
    assert {command for node in nodes for command in node.heard} == {"CLUSTER NODES"}


def test_bad_weights(cli, masters):
    node, _ = masters("0-99", "100-16383")
    for weights, cause in {
        "z=1": "No master has an ID that starts with 'z'",
        "=1": "More than one master",
        "a": "not 'a'",
        "a=-1": "not 'a=-1'",
        "a=0 b=0": "above 0",
        "a=inf": "finite",
    }.items():
        arguments = ["rebalance", node.address, "--cluster-weight", *weights.split()]
        assert cause in cli.failure("--cluster", *arguments)


class Move:
    """A rebalance with one task, which stays in `state` until a test or CANCEL changes that."""

    def __init__(self, source, target):
        self.source, self.target = source, target
        self.state, self.last_error, self.state_after_cancel = b"running", b"", b"canceled"
        self.arguments = ["--cluster", "rebalance", source.address, EMPTY_TOO]
        target.replies |= {
            "CLUSTER MIGRATION IMPORT 8192 16383": b"t1",
            "CLUSTER MIGRATION STATUS ID t1": self.status,
            "CLUSTER MIGRATION CANCEL ID t1": self.cancel,
        }

    def status(self):
        return [[b"id", b"t1", b"state", self.state, b"last_error", self.last_error]]

    def cancel(self):
        self.state, self.last_error = self.state_after_cancel, b"cancelled"
        return 1


@pytest.fixture
def move(masters):
    return Move(*masters("0-16383", ""))


def test_the_bar_follows_the_sources_keys(cli, move):
    move.source.replies["CLUSTER INFO"] = (
        b"cluster_slot_migration_keys_total:1000\r\ncluster_slot_migration_keys_sent:250\r\n"
    )
    terminal = cli.on_terminal(*move.arguments)
    terminal.expect("[#####...............]  25%  0 of 8192 slots, 250 of 1000 keys")
    move.state = b"completed"
    status, shown = terminal.finish()
    assert status == 0 and shown.endswith("[OK] 8192 slots moved.\n")


def test_a_pipe_gets_plain_lines(cli, move):
    move.state = b"completed"
    status, output, errors = cli(*move.arguments)
    assert (status, errors) == (0, "")
    assert output.endswith("  100%  8192 of 8192 slots\n[OK] 8192 slots moved.\n")


@pytest.mark.parametrize(
    ("outcome", "message"), [(b"canceled", "Cancelled."), (b"completed", "had moved already")]
)
def test_ctrl_c_cancels_though_the_source_hangs(cli, move, outcome, message):
    move.source.replies["CLUSTER INFO"], move.state_after_cancel = None, outcome
    terminal = cli.on_terminal(*move.arguments)
    terminal.expect("0 of 8192 slots")
    terminal.type(CTRL_C)
    status, shown = terminal.finish()
    assert status == 1 and message in shown and move.state == outcome


def test_a_second_ctrl_c_does_not_wait(cli, move):
    move.state_after_cancel = b"handing-over"
    command = cli.command(*move.arguments)
    with subprocess.Popen(command, env=cli.environment, stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: "CLUSTER MIGRATION STATUS ID t1" in move.target.heard)
        process.send_signal(signal.SIGINT)
        wait_until(lambda: move.state == b"handing-over")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) != 0


def test_a_task_that_fails_is_explained_and_not_left_to_retry(cli, move):
    move.state, move.last_error = b"failed", b"the disk is full"
    assert f"stay on {move.source.address}: the disk is full" in cli.failure(*move.arguments)
    assert move.state == b"canceled"


def test_a_task_that_is_refused_or_forgotten(cli, move):
    move.target.replies["CLUSTER MIGRATION STATUS ID t1"] = []
    assert "outcome of task t1" in cli.failure(*move.arguments)
    move.target.replies["CLUSTER MIGRATION IMPORT 8192 16383"] = Error("ERR etcd is down")
    assert "refused CLUSTER MIGRATION: ERR etcd is down" in cli.failure(*move.arguments)
