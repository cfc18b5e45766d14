"""The shortest form of `make soak`, and proof that its checks can fail."""

import pytest

from soak.checks import Scales, check_copies
from soak.pair import Pair, ask, configure
from soak.rounds import run
from support.dataset import fill
from support.replication import settle


@pytest.fixture
def pair(tmp_path):
    with Pair(tmp_path) as pair:
        yield pair


def test_ten_seconds_of_soaking(pair):
    run(pair, seed=1, seconds=10)


def test_a_replica_that_differs_is_noticed(pair):
    fill(pair.master.connect())
    settle(*pair)
    configure(pair.replica, replica_read_only="no")
    ask(pair.replica, "LSET", "list700", 350, "planted")
    with pytest.raises(AssertionError, match=r"the replica differs .* 1 keys, such as .*list700"):
        check_copies(pair)


def test_a_write_that_the_log_lacks_is_noticed(pair):
    ask(pair.master, "EVAL", "redis.set_repl(redis.REPL_REPLICA) redis.call('set', 'key', 1)", 0)
    with pytest.raises(AssertionError, match="a start from the master's log differs"):
        check_copies(pair)


def test_memory_that_is_not_given_back_is_noticed(pair):
    scales = Scales()
    scales.check(pair)
    pair.master.connect()("WATCH", "x" * 2**21)
    with pytest.raises(AssertionError, match="used memory has grown"):
        scales.check(pair)
