"""Shopping carts that several tabs can change at once, with a check-out that is safe to retry."""

from __future__ import annotations

import sys
import uuid

from redis import Redis

ADD = """
local cart, item = KEYS[1], ARGV[1]
local change, max_lines, max_quantity = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local old = redis.call('HGET', cart, item)
local quantity = math.max(0, (old or 0) + change)
if quantity == 0 then
    redis.call('HDEL', cart, item)
elseif quantity > max_quantity or (not old and redis.call('HLEN', cart) >= max_lines) then
    return false
else
    redis.call('HSET', cart, item, quantity)
end
redis.call('EXPIRE', cart, ARGV[5])
return quantity
"""

# Whatever is added meanwhile is either in the order or in the next cart, never lost.
CHECK_OUT = """
local cart, order = KEYS[1], KEYS[2]
if redis.call('EXISTS', cart) == 1 and redis.call('RENAMENX', cart, order) == 1 then
    redis.call('EXPIRE', order, ARGV[1])
end
return redis.call('HGETALL', order)
"""

MAX_LINES = 100
MAX_QUANTITY = 999
KEEP_SECONDS = 30 * 86400


class Cart:
    def __init__(self, redis: Redis[str], owner: str) -> None:
        self.redis, self.key = redis, f"cart:open:{owner}"
        self._add = redis.register_script(ADD)
        self._check_out = redis.register_script(CHECK_OUT)

    def add(self, item: str, change: int = 1) -> int:
        """Returns the new quantity. A negative change takes some out."""
        arguments = [item, change, MAX_LINES, MAX_QUANTITY, KEEP_SECONDS]
        quantity: int | None = self._add([self.key], arguments)
        if quantity is None:
            raise ValueError(f"a cart holds up to {MAX_QUANTITY} each of {MAX_LINES} items")
        return quantity

    def items(self) -> dict[str, int]:
        return {item: int(quantity) for item, quantity in self.redis.hgetall(self.key).items()}

    def check_out(self, order_id: uuid.UUID) -> dict[str, int]:
        """Empties the cart into an order. The same id gives the same order again."""
        flat = self._check_out([self.key, f"cart:order:{order_id}"], [KEEP_SECONDS])
        return dict(zip(flat[::2], map(int, flat[1::2]), strict=True))


if __name__ == "__main__":
    cart = Cart(Redis.from_url(sys.argv[1], decode_responses=True), "ann")
    cart.add("teacup", 6)
    cart.add("teacup", -2)
    print("ordered", cart.check_out(uuid.uuid4()), "leaving", cart.items())
