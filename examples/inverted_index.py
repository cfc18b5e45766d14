"""An inverted index that answers nested AND, OR and NOT queries, best ranked first."""

from __future__ import annotations

import math
import sys
import unicodedata
from collections.abc import Iterable
from itertools import groupby
from urllib.parse import quote

from redis import Redis
from redis.client import Pipeline

# Each document lists its own terms, so replacing or removing it leaves nothing behind.
REMOVE = """
local function remove(prefix, id)
    for _, term in ipairs(redis.call('SMEMBERS', prefix .. 'document:' .. id)) do
        redis.call('SREM', prefix .. 'term:' .. term, id)
    end
    redis.call('DEL', prefix .. 'document:' .. id)
    redis.call('SREM', prefix .. 'all', id)
    redis.call('ZREM', prefix .. 'ranks', id)
end
"""

PUT = f"""{REMOVE}
local prefix, id, rank = ARGV[1], ARGV[2], ARGV[3]
remove(prefix, id)
redis.call('SADD', prefix .. 'all', id)
redis.call('ZADD', prefix .. 'ranks', rank, id)
for i = 4, #ARGV do
    redis.call('SADD', prefix .. 'term:' .. ARGV[i], id)
    redis.call('SADD', prefix .. 'document:' .. id, ARGV[i])
end
"""


class And:
    def __init__(self, *parts: Query) -> None:
        self.parts = parts


class Or:
    def __init__(self, *parts: Query) -> None:
        self.parts = parts


class Not:
    def __init__(self, part: Query) -> None:
        self.part = part


Query = str | And | Or | Not


class InvertedIndex:
    def __init__(self, redis: Redis[str], name: str) -> None:
        self.redis, self.prefix = redis, f"index:{quote(name)}:"  # Quoting leaves no colon.
        self.ranks = self.prefix + "ranks"
        self._put = redis.register_script(PUT)
        self._remove = redis.register_script(f"{REMOVE} remove(ARGV[1], ARGV[2])")

    def put(
        self, id: str, terms: Iterable[str], rank: float = 0, pipe: Pipeline[str] | None = None
    ) -> None:
        """Adds or replaces a document in one step, which may be part of a transaction."""
        if not math.isfinite(rank):
            raise ValueError("a rank must be a finite number")
        self._put([], [self.prefix, id, rank, *terms], pipe)

    def remove(self, id: str, pipe: Pipeline[str] | None = None) -> None:
        self._remove([], [self.prefix, id], pipe)

    def search(self, query: Query, count: int = 10) -> list[str]:
        if count < 1:
            return []
        # Scratch keys exist only inside the transaction, so searches can share their names.
        pipe, scratch = self.redis.pipeline(), [self.prefix + "result"]
        pipe.zinterstore(scratch[0], {self._evaluate(query, pipe, scratch): 0, self.ranks: 1})
        ids: list[str] = pipe.zrevrange(scratch[0], 0, count - 1).delete(*scratch).execute()[-2]
        return ids

    def key_of(self, term: str) -> str:
        return f"{self.prefix}term:{term}"

    def _evaluate(self, query: Query, pipe: Pipeline[str], scratch: list[str]) -> str:
        """Queues the commands that gather the matches, and returns the key that will hold them."""
        if isinstance(query, str):
            return self.key_of(query)
        key = f"{self.prefix}scratch:{len(scratch)}"
        scratch.append(key)
        parts = [query] if isinstance(query, Not) else query.parts
        if isinstance(query, Or):
            if parts:
                pipe.sunionstore(key, [self._evaluate(part, pipe, scratch) for part in parts])
            return key
        wanted = [self._evaluate(p, pipe, scratch) for p in parts if not isinstance(p, Not)]
        banned = [self._evaluate(p.part, pipe, scratch) for p in parts if isinstance(p, Not)]
        pipe.sinterstore(key, wanted or [self.prefix + "all"])
        if banned:
            pipe.sdiffstore(key, [key, *banned])
        return key


def words(text: str) -> list[str]:
    """Runs of letters, their marks and digits, in one case. Use it on queries as well."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    runs = groupby(folded, lambda character: unicodedata.category(character)[0] in "LMN")
    return ["".join(run) for is_word, run in runs if is_word]


if __name__ == "__main__":
    index = InvertedIndex(Redis.from_url(sys.argv[1], decode_responses=True), "menu")
    for rank, title in enumerate(["Green tea", "Black tea, iced", "Black coffee"]):
        index.put(title, words(title), rank)
    print(index.search(And(Or("tea", "coffee"), Not("iced"))))
