"""Writes and listens through redis-py's Sentinel, as test_group_clients.py asks."""

import contextlib
import itertools
import json
import sys
import threading
import time

from redis import RedisError, Sentinel
from redis.backoff import NoBackoff
from redis.retry import Retry

LANES = 4
orders = json.loads(sys.argv[1])
login = {"password": orders.get("password")}
# By default it spends seconds on a dead member before it asks the next.
haste = {"retry": Retry(NoBackoff(), 0)} if "--no-retries" in sys.argv else {}
members = [("127.0.0.1", port) for port in orders["ports"]]
client = Sentinel(members, sentinel_kwargs=login | haste, db=1, **login).master_for(orders["name"])
numbers, acknowledged, errors, heard = itertools.count(1), [0], set(), set()
finished = threading.Event()


def write():
    while not finished.wait(0.005):
        number = next(numbers)
        try:
            client.zadd(orders["key"], {number: number})
            acknowledged.append(number)
        except RedisError as error:
            errors.add(type(error).__name__)


def listen():
    listener = client.pubsub(ignore_subscribe_messages=True)
    listener.subscribe("news")
    while not finished.wait(0.005):
        with contextlib.suppress(RedisError):
            for message in listener.listen():
                heard.add(message["data"].decode())


def progress():
    before = next(numbers)
    while (latest := acknowledged[-1]) < before:
        time.sleep(0.005)
    return latest


lanes = [threading.Thread(target=write) for _ in range(LANES)]
for thread in [*lanes, threading.Thread(target=listen, daemon=True)]:
    thread.start()
for line in sys.stdin:
    print(json.dumps(progress() if line == "progress\n" else list(heard)), flush=True)
finished.set()
for lane in lanes:
    lane.join()
print(json.dumps({"acknowledged": acknowledged[1:], "errors": list(errors)}))
