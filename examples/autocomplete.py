"""Prefix completion in any script, ignoring letter case, accents and character width."""

from __future__ import annotations

import re
import sys
import unicodedata

from redis import Redis

MAX_LENGTH = 200


class Autocomplete:
    """Members are "folded form, NUL, phrase". Their scores are equal, so they sort by bytes."""

    def __init__(self, redis: Redis[str], name: str) -> None:
        self.redis, self.key = redis, f"autocomplete:{name}"

    def add(self, phrase: str) -> None:
        if not 1 <= len(phrase) <= MAX_LENGTH or "\0" in phrase:
            raise ValueError(f"a phrase has from 1 to {MAX_LENGTH} characters, and no NUL")
        self.redis.zadd(self.key, {member_of(phrase): 0})

    def remove(self, phrase: str) -> None:
        self.redis.zrem(self.key, member_of(phrase))

    def complete(self, prefix: str, count: int = 10) -> list[str]:
        if count < 1 or "\0" in prefix:
            return []
        start = fold(prefix).encode()
        end = start + b"\xff"  # No UTF-8 text has this byte, so it is past every continuation.
        members = self.redis.zrangebylex(self.key, b"[" + start, b"(" + end, 0, count)
        return [member.partition("\0")[2] for member in members]


def member_of(phrase: str) -> str:
    return f"{fold(phrase)}\0{unicodedata.normalize('NFC', phrase)}"


def fold(text: str) -> str:
    """Drops Latin, Greek and Cyrillic accents. Other scripts' marks are part of their letters."""
    caseless = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return re.sub("[\u0300-\u036f]", "", caseless)


if __name__ == "__main__":
    cities = Autocomplete(Redis.from_url(sys.argv[1], decode_responses=True), "cities")
    for city in "São Paulo", "Santiago", "Seoul", "北京", "北海":
        cities.add(city)
    for prefix in "sa", "北":
        print(prefix, cities.complete(prefix))
