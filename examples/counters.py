"""Named counters for each item, such as views or stock, that any number of clients can change."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from redis import Redis

TAKE = """
local left = (redis.call('HGET', KEYS[1], ARGV[1]) or 0) - ARGV[2]
return left >= 0 and redis.call('HINCRBY', KEYS[1], ARGV[1], '-' .. ARGV[2])
"""


class Counters:
    def __init__(self, redis: Redis[str]) -> None:
        self.redis = redis
        self._take = redis.register_script(TAKE)

    def add(self, item: str, counter: str, amount: int = 1) -> int:
        return self.redis.hincrby(f"counters:{item}", counter, amount)

    def take(self, item: str, counter: str, amount: int = 1) -> bool:
        """Subtracts only if there is enough, so the last one in stock is sold once."""
        if amount < 1:
            raise ValueError("the amount must be at least 1")
        return self._take([f"counters:{item}"], [counter, amount]) is not None

    def read(self, items: Sequence[str]) -> list[dict[str, int]]:
        """Every counter of each item, as of one moment and in one round trip."""
        pipe = self.redis.pipeline()
        for item in items:
            pipe.hgetall(f"counters:{item}")
        return [{name: int(count) for name, count in row.items()} for row in pipe.execute()]

    def forget(self, item: str) -> None:
        self.redis.delete(f"counters:{item}")


if __name__ == "__main__":
    counters = Counters(Redis.from_url(sys.argv[1], decode_responses=True))
    counters.add("kettle", "stock", 3)
    print("sold:", [counters.take("kettle", "stock", 2) for _ in range(2)])
    print(counters.read(["kettle", "teapot"]))
    counters.forget("kettle")
