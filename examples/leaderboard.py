"""A leaderboard of each player's best score, where equal scores share a rank: 1, 2, 2, 4."""

from __future__ import annotations

import sys
from typing import NamedTuple

from redis import Redis

# Rows and ranks are read together, so they agree while scores keep arriving.
ROWS = """
local board, first, last, player = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
local origin = 0
if player then origin = redis.call('ZREVRANK', board, player) end
if not origin then return {} end
local flat = redis.call('ZREVRANGE', board, math.max(0, origin + first), origin + last,
    'WITHSCORES')
local rows = {}
for i = 1, #flat, 2 do
    local better = redis.call('ZCOUNT', board, '(' .. flat[i + 1], '+inf')
    rows[#rows + 1] = {better + 1, flat[i], flat[i + 1]}
end
return rows
"""


class Standing(NamedTuple):
    rank: int
    player: str
    score: float


class Leaderboard:
    def __init__(self, redis: Redis[str], name: str, limit: int = 1_000_000) -> None:
        self.redis, self.key, self.limit = redis, f"leaderboard:{name}", limit
        self._rows = redis.register_script(ROWS)

    def submit(self, player: str, score: float) -> None:
        pipe = self.redis.pipeline().zadd(self.key, {player: score}, gt=True)
        pipe.zremrangebyrank(self.key, 0, -self.limit - 1).execute()

    def top(self, count: int = 10) -> list[Standing]:
        return self._standings(0, count - 1) if count > 0 else []

    def around(self, player: str, reach: int = 2) -> list[Standing]:
        """The player with `reach` neighbours each way, or nothing if not on the board."""
        return self._standings(-reach, reach, player) if reach >= 0 else []

    def _standings(self, *arguments: int | str) -> list[Standing]:
        rows = self._rows([self.key], arguments)
        return [Standing(rank, player, float(score)) for rank, player, score in rows]


if __name__ == "__main__":
    board = Leaderboard(Redis.from_url(sys.argv[1], decode_responses=True), "darts")
    for player, score in ("ann", 180), ("bo", 140), ("cy", 140), ("di", 60), ("ann", 26):
        board.submit(player, score)
    for standing in board.top():
        print(*standing)
