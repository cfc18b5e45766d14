"""'More like this' on a vector set: the nearest items by embedding, among those in stock."""

from __future__ import annotations

import json
import struct
import sys
from collections.abc import Sequence

from redis import Redis


class SimilarItems:
    def __init__(self, redis: Redis[str], catalogue: str) -> None:
        self.redis, self.key = redis, f"similar:{catalogue}"

    def put(self, item: str, embedding: Sequence[float], price: float, in_stock: bool) -> None:
        """Every embedding of a catalogue must come from one model."""
        vector = struct.pack(f"<{len(embedding)}f", *embedding)
        facts = json.dumps({"price": price, "in_stock": in_stock})
        self.redis.execute_command("VADD", self.key, "FP32", vector, item, "SETATTR", facts)

    def remove(self, item: str) -> None:
        self.redis.execute_command("VREM", self.key, item)

    def like(self, item: str, most_price: float, count: int = 10) -> list[str]:
        """The most similar first. Only a number goes into the filter, never a user's text."""
        wanted = f".in_stock and .price <= {most_price:f}"
        found = self.redis.execute_command(
            "VSIM", self.key, "ELE", item, "COUNT", count + 1, "FILTER", wanted
        )
        return [other for other in found if other != item][:count]


if __name__ == "__main__":
    items = SimilarItems(Redis.from_url(sys.argv[1], decode_responses=True), "demo")
    items.put("teapot", [0.9, 0.1, 0.0], 25, in_stock=True)
    items.put("samovar", [0.9, 0.2, 0.0], 300, in_stock=True)
    items.put("kettle", [0.7, 0.3, 0.1], 30, in_stock=True)
    items.put("socks", [0.0, 0.1, 0.9], 5, in_stock=True)
    print(items.like("teapot", most_price=50))
    for name in "teapot", "samovar", "kettle", "socks":
        items.remove(name)
