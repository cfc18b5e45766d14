"""A quick check of coupon codes on a cuckoo filter, so that most wrong ones spare the database."""

from __future__ import annotations

import sys

from redis import Redis


class ActiveCoupons:
    """The database stays the judge. Tell this of each code once as it is issued or withdrawn."""

    def __init__(self, redis: Redis[str], campaign: str, capacity: int = 1_000_000) -> None:
        self.redis, self.key, self.capacity = redis, f"coupons:{campaign}", capacity

    def issue(self, code: str) -> None:
        """Always adds. CF.ADDNX would skip a code that looks like another, and then lose it."""
        command = ["CF.INSERT", self.key, "CAPACITY", self.capacity, "ITEMS", code]
        if self.redis.execute_command(*command) != [1]:
            raise OverflowError("the filter is full")

    def withdraw(self, code: str) -> None:
        """Only for an active code: deleting any other can delete one that looks like it."""
        self.redis.execute_command("CF.DEL", self.key, code)

    def may_be_active(self, code: str) -> bool:
        """Always true for an active code, and for about one wrong code in a hundred."""
        return bool(self.redis.execute_command("CF.EXISTS", self.key, code))


if __name__ == "__main__":
    coupons = ActiveCoupons(Redis.from_url(sys.argv[1], decode_responses=True), "demo")
    coupons.issue("TEA10")
    print("TEA10:", coupons.may_be_active("TEA10"), "TEA99:", coupons.may_be_active("TEA99"))
    coupons.withdraw("TEA10")
    print("once withdrawn:", coupons.may_be_active("TEA10"))
