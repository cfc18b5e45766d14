"""The order of a Lua table's keys, which shows in replies and in the JSON that scripts store."""

import random

SCRIPT = """
local seen, order = {}, {}
for i, key in ipairs(ARGV) do seen[key] = i end
for _, i in pairs(seen) do order[#order + 1] = i end
return {order, cjson.encode(seen), cmsgpack.pack(seen)}
"""


def test_keys_of_up_to_256_bytes_come_in_the_order_that_redis_gives(start):
    ours, theirs = start().connect(), start(peer="redis").connect()
    rng = random.Random(1)
    for size in range(1, 257):
        keys = [rng.randbytes(rng.choice([size, rng.randint(1, size)])) for _ in range(20)]
        assert ours("EVAL", SCRIPT, 0, *keys) == theirs("EVAL", SCRIPT, 0, *keys), size
