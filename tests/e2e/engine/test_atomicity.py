"""Clients on four workers never see half of anything, and never deadlock."""

import random

import pytest

from support.server import in_parallel

KEYS = [f"key{i}" for i in range(12)]
ROUNDS, DEPTH = 15, 200

TRANSFER = """
redis.call('DECRBY', ARGV[1], ARGV[3])
redis.call('INCRBY', ARGV[2], ARGV[3])
"""


def race(server, write, read, check):
    """Four writers and two readers send deep pipelines at once. Each makes a list of commands."""

    def job(seed, make, verify):
        rng, client = random.Random(seed), server.connect()
        batches = [[make(rng) for _ in range(DEPTH)] for _ in range(ROUNDS)]

        def run():
            for batch in batches:
                client.send_all(command for commands in batch for command in commands)
                for commands in batch:
                    verify([client.read() for _ in commands][-1])

        return run

    writers = [job(seed, write, lambda reply: None) for seed in range(4)]
    in_parallel(*writers, job(4, read, check), job(5, read, check))


def together(*commands):
    return [("MULTI",), *commands, ("EXEC",)]


def test_mset(server):
    def write(rng):
        value = rng.random()
        return [("MSET", *(word for key in rng.sample(KEYS, len(KEYS)) for word in (key, value)))]

    def check(values):
        assert len(set(values)) == 1

    race(server, write, lambda rng: [("MGET", *KEYS)], check)


@pytest.mark.parametrize("reader", [("EXISTS", *KEYS), ("DBSIZE",)])
def test_rename(server, client, reader):
    def check(count):
        assert count == 1

    client("SET", KEYS[0], "baton")
    race(server, lambda rng: [("RENAME", *rng.sample(KEYS, 2))], lambda rng: [reader], check)


def test_smove(server, client):
    def check(members):
        assert len(members) == 20

    client("SADD", KEYS[0], *range(20))
    race(
        server,
        lambda rng: [("SMOVE", *rng.sample(KEYS, 2), rng.randrange(20))],
        lambda rng: [("SUNION", *KEYS)],
        check,
    )


def test_lmove(server, client):
    def check(lengths):
        assert sum(lengths) == 50

    client("RPUSH", KEYS[0], *range(50))
    race(
        server,
        lambda rng: [("LMOVE", *rng.sample(KEYS, 2), "LEFT", "RIGHT")],
        lambda rng: together(*(("LLEN", key) for key in KEYS)),
        check,
    )


def check_balances(balances):
    assert sum(int(balance or 0) for balance in balances) == 0


def test_transfers_by_transactions_and_by_scripts_with_undeclared_keys(server, client):
    def write(rng):
        (payer, payee), amount = rng.sample(KEYS, 2), rng.randrange(100)
        if rng.random() < 0.5:
            return [("EVAL", TRANSFER, 0, payer, payee, amount)]
        return together(("DECRBY", payer, amount), ("INCRBY", payee, amount))

    def read(rng):
        script = "local all = {} for i, k in ipairs(ARGV) do all[i] = redis.call('GET', k) or 0 end"
        return [rng.choice([("MGET", *KEYS), ("EVAL", script + " return all", 0, *KEYS)])]

    race(server, write, read, check_balances)
    assert client.info("stats")["total_error_replies"] == 0


def test_transfers_by_watch(server, client):
    def transfer(seed):
        rng, own, done = random.Random(seed), server.connect(), 0
        while done < 150:
            pair = rng.sample(KEYS[:3], 2)
            _, balances = own.pipeline([("WATCH", *pair), ("MGET", *pair)])
            payer, payee = (int(balance or 0) for balance in balances)
            writes = together(("SET", pair[0], payer - 7), ("SET", pair[1], payee + 7))
            done += own.pipeline(writes)[-1] is not None
            check_balances(own("MGET", *KEYS))

    in_parallel(*(lambda seed=seed: transfer(seed) for seed in range(4)))
    check_balances(client("MGET", *KEYS))


def test_dbsize_sees_whole_transactions_and_scripts(server, client):
    script = "for i = 1, 4 do redis.call(ARGV[1], ARGV[2] .. i, unpack(ARGV, 3)) end"

    def churn(name):
        keys = [f"{name}{i}" for i in range(1, 5)]
        adding = [("MULTI",), *(("SET", key, 1) for key in keys), ("EXEC",)]
        scripts = [("EVAL", script, 0, "SET", name, 1), ("DEL", *keys)]
        server.connect().pipeline([*adding, ("EVAL", script, 0, "UNLINK", name), *scripts] * 500)

    def count():
        return set(client.pipeline([("DBSIZE",)] * 5000))

    assert in_parallel(count, lambda: churn("a"), lambda: churn("b"))[0] <= {0, 4, 8}
