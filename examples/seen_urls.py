"""A crawler's set of seen URLs on a Bloom filter: about two bytes a URL, however long it is."""

from __future__ import annotations

import sys
from urllib.parse import urlsplit

from redis import Redis


class SeenUrls:
    def __init__(
        self, redis: Redis[str], crawl: str, capacity: int = 1_000_000, error_rate: float = 0.001
    ) -> None:
        self.redis, self.key = redis, f"seen:{crawl}"
        self.shape = ["CAPACITY", capacity, "ERROR", error_rate, "NONSCALING"]

    def claim(self, url: str) -> bool:
        """True at most once for a URL, whoever asks. About `error_rate` of new URLs get False.

        One command creates the filter, tests and adds, so two crawlers never both get True.
        """
        [added] = self.redis.execute_command(
            "BF.INSERT", self.key, *self.shape, "ITEMS", canonical(url)
        )
        if isinstance(added, Exception):  # The filter is full.
            raise added
        return bool(added)

    def forget_all(self) -> None:
        self.redis.delete(self.key)


def canonical(url: str) -> str:
    """Removes only the differences that never name another page."""
    parts = urlsplit(url)
    user, at, host = parts.netloc.rpartition("@")
    netloc = user + at + host.lower()
    return parts._replace(netloc=netloc, path=parts.path or "/", fragment="").geturl()


if __name__ == "__main__":
    seen = SeenUrls(Redis.from_url(sys.argv[1], decode_responses=True), "demo")
    for url in "https://example.com", "https://EXAMPLE.com/#top", "https://example.com/tea":
        print("fetch" if seen.claim(url) else "skip", url)
    seen.forget_all()
