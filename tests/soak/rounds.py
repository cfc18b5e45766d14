"""The plan of a run: rounds of work and mishaps, each followed by the checks.

A restart would hide a leak, so servers die only in the first half, and are weighed in the second.
"""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from soak import clients, mishaps
from soak.checks import Scales, check_copies
from soak.pair import INFO_COUNTERS, PATIENCE, check_health, configure

LONGEST_ROUND = 15  # Seconds.
VOLATILE = ["volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl"]
ALL_KEYS = ["allkeys-lru", "allkeys-lfu", "allkeys-random"]


def name_of(mishap):
    return mishap.__name__.replace("_", " ")


KINDS = ["commands", *INFO_COUNTERS.values(), "keys compared"]
KINDS += dict.fromkeys(client.kind for client in clients.CASUAL + clients.EXACTING)
KINDS += map(name_of, mishaps.GENTLE + mishaps.FATAL)


def set_the_scene(pair, rng, policy):
    with pair.master.connect() as client:
        assert client.pipeline(clients.OPENING)[-1] == ["OK", len(clients.TOKENS)]
    limit, backlog = f"{rng.randrange(3, 8)}mb", rng.choice(["64kb", "32mb", "32mb"])
    for server in pair:  # The policy comes first, or the last round's would evict the tokens.
        configure(server, maxmemory_policy=policy, maxmemory=limit, repl_backlog_size=backlog)


def await_a_step_of_each(crew, check_all):
    """A whole one, begun after the last mishap: so nobody has been left hanging."""
    goals, end = {client: client.steps + 2 for client in crew}, time.monotonic() + PATIENCE
    while idle := [client.kind for client in crew if client.steps < goals[client]]:
        assert time.monotonic() < end, f"there are no more {idle[0]}"
        time.sleep(0.1)
        check_all()


def play(pair, rng, seconds, deck, crew):
    """Deals every mishap in the deck at least once, while the crew works."""
    stop, end = threading.Event(), time.monotonic() + seconds
    crew = [kind(pair, random.Random(rng.random())) for kind in crew]
    rng = random.Random(rng.random())  # How much is drawn from it depends on the machine's speed.
    with ThreadPoolExecutor(len(crew)) as pool:
        jobs = [pool.submit(client.run, stop) for client in crew]

        def check_all():
            for server in pair:
                check_health(server)
            for job in jobs:
                if job.done():
                    job.result()

        try:
            while time.monotonic() < end:
                for mishap in rng.sample(deck, len(deck)):
                    time.sleep(rng.random() * seconds / LONGEST_ROUND)
                    check_all()
                    mishap(pair, rng)
                    pair.count(name_of(mishap))
            configure(pair.master, maxmemory=0)  # Buffers alone can fill a small limit for good.
            await_a_step_of_each(crew, check_all)
        except BaseException:
            pair.__exit__()  # Or the crew might wait long for a server that hangs.
            raise
        finally:
            stop.set()
    check_all()


def run(pair, seed, seconds):
    rng, scales, start = random.Random(seed), Scales(), time.monotonic()
    rounds = weighings = 0
    while (elapsed := time.monotonic() - start) < seconds or weighings < 2:
        may_kill = elapsed < seconds / 2
        deck, policy = mishaps.GENTLE + mishaps.FATAL * may_kill, VOLATILE[0]
        if rounds:  # Few at a time, because a full sync or a rewrite would mend a difference.
            deck, policy = rng.sample(deck, 4), rng.choice(VOLATILE * 2 + ALL_KEYS)
        set_the_scene(pair, rng, policy)
        crew = clients.CASUAL + clients.EXACTING * (policy in VOLATILE)
        play(pair, rng, min(seconds / 10, LONGEST_ROUND), deck, crew)
        check_copies(pair)
        if not may_kill:
            scales.check(pair)
            weighings += 1
        for server in pair:
            check_health(server)
            pair.collect_counters(server)
        rounds += 1
        story = [f"{pair.tally['commands']:,} commands so far", policy, *map(name_of, deck)]
        print(f"{time.monotonic() - start:5.0f} s, round {rounds}: {', '.join(story)}", flush=True)
        if not may_kill:
            print(f"         memory: {scales}", flush=True)
    for server in reversed(list(pair)):
        server.stop()
    print(*(f"{pair.tally[kind]:14,} {kind}" for kind in KINDS), sep="\n")
    print(f"Memory when empty, over {weighings} rounds: {scales}")
    missing = [kind for kind in KINDS if not pair.tally[kind]]
    assert not missing, f"there were no {', '.join(missing)}"
