"""Counts and publishes through redis-py's RedisCluster, as test_cluster_clients.py asks."""

import json
import os
import queue
import sys
import threading
import time
import traceback

from redis.cluster import RedisCluster

SEED = "127.0.0.1", int(os.environ["REDIS_PORT"])
client = RedisCluster(*SEED)
count = client.register_script("return redis.call('INCR', KEYS[1])")
# After every fifth MOVED a client drops its connections, and a subscriber would miss messages.
listener = RedisCluster(*SEED).pubsub()
inbox = queue.Queue()
counts = dict.fromkeys(sys.argv[1:], 0)
finished = threading.Event()


def add_one(batch, key):
    """Reads afterwards: if another thread learns of a move meanwhile, a pipeline may reorder."""
    batch.incrby(key, 3).decrby(key, 2).execute()
    return int(client.get(key))


STEPS = {
    "command": client.incr,
    "pipeline": lambda key: add_one(client.pipeline(), key),
    "transaction": lambda key: add_one(client.pipeline(transaction=True), key),
    "script": lambda key: count([key]),
}


def repeat(name):
    try:
        while not finished.is_set():
            value = STEPS[name](f"{{moving}}{name}")
            counts[name] += 1
            assert value == counts[name], f"{name} gave {value}, not {counts[name]}"
    except Exception:
        traceback.print_exc()
        os._exit(1)


def until(condition):
    while not (value := condition()):
        time.sleep(0.001)
    return value


def progress():
    """A step may be under way already, so only the second is sure to have begun after now."""
    before = dict(counts)
    return until(lambda: all(counts[name] >= before[name] + 2 for name in counts))


def spublish(text):
    """redis-py does not follow a channel that moves, so this subscribes each time."""
    with client.pubsub() as shard:
        shard.ssubscribe("{moving}news")
        until(shard.get_sharded_message)
        receivers = client.spublish("{moving}news", text)
        inbox.put(until(shard.get_sharded_message))
        for part in shard.node_pubsub_mapping.values():
            part.close()  # Left to the garbage collector, it can deadlock inside redis-py.
    return receivers


REQUESTS = {
    "progress": progress,
    "publish": lambda text: client.publish("news", text),
    "spublish": spublish,
    "hear": lambda: inbox.get()["data"].decode(),
}

listener.subscribe(news=inbox.put)
until(listener.get_message)
listener.run_in_thread(sleep_time=1, daemon=True)
loops = [threading.Thread(target=repeat, args=[name], daemon=True) for name in counts]
for loop in loops:
    loop.start()
for line in sys.stdin:
    name, *words = line.split()
    print(json.dumps(REQUESTS[name](*words)), flush=True)
finished.set()
for loop in loops:
    loop.join()
print(json.dumps(counts))
