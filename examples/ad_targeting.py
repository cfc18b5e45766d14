"""Serves the highest bid that fits a place and a page, within budget. Needs inverted_index.py."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from redis import Redis

from inverted_index import REMOVE, And, InvertedIndex, Not, Or, words

# An ad's bid is its rank. It leaves the index in the same step as it stops being affordable.
CHARGE = f"""{REMOVE}
local budgets, bids, prefix, id = KEYS[1], KEYS[2], ARGV[1], ARGV[2]
local bid = tonumber(redis.call('ZSCORE', bids, id))
if not bid then return false end
local left = (redis.call('HGET', budgets, id) or 0) - bid
if left >= 0 then redis.call('HSET', budgets, id, left) end
if left < bid then remove(prefix, id) end
return left >= 0
"""

BUDGETS = "ads:budgets"


class Ads:
    def __init__(self, redis: Redis[str]) -> None:
        self.redis, self.index = redis, InvertedIndex(redis, "ads")
        self._charge = redis.register_script(CHARGE)

    def put(
        self,
        id: str,
        bid: int,
        budget: int,
        places: Sequence[str] = (),
        keywords: str = "",
        avoid: str = "",
    ) -> None:
        """Money is in whole units, such as micros. No places, or no keywords, means any."""
        if not 0 < bid <= budget < 2**53:
            raise ValueError("a bid must be positive and within the budget, which is below 2**53")
        terms = [
            *(tagged("place", places) or ["any place"]),
            *(tagged("word", words(keywords)) or ["any word"]),
            *tagged("avoid", words(avoid)),
        ]
        pipe = self.redis.pipeline().hset(BUDGETS, id, budget)
        self.index.put(id, terms, bid, pipe)
        pipe.execute()

    def remove(self, id: str) -> int:
        """Returns what is left of the budget."""
        pipe = self.redis.pipeline()
        pipe.hget(BUDGETS, id)
        self.index.remove(id, pipe.hdel(BUDGETS, id))
        return int(pipe.execute()[0] or 0)

    def serve(self, place: str, page_text: str) -> str | None:
        """Chooses an ad and charges its bid."""
        page = sorted(set(words(page_text)))
        query = And(
            Or("any place", *tagged("place", [place])),
            Or("any word", *tagged("word", page)),
            Not(Or(*tagged("avoid", page))),
        )
        while best := self.index.search(query, count=1):  # Again, if a rival spent the last of it.
            if self._charge([BUDGETS, self.index.ranks], [self.index.prefix, best[0]]):
                return best[0]
        return None


def tagged(kind: str, values: Sequence[str]) -> list[str]:
    return [f"{kind}:{value}" for value in values]


if __name__ == "__main__":
    ads = Ads(Redis.from_url(sys.argv[1], decode_responses=True))
    ads.put("teapots", bid=5, budget=10, places=["GB"], keywords="tea kettle", avoid="recall")
    ads.put("socks", bid=1, budget=100)
    print([ads.serve("GB", "How to brew tea") for _ in range(3)])
    print("unspent:", ads.remove("teapots"), "and", ads.remove("socks"))
