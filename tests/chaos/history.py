"""What the clients asked, when, and what they were told.

Every key is a log of unique tokens, so its last value gives the order of its writes:

    log    APPEND adds a token, and GET reads them all.
    lock   SET NX GET adds the only token, or reads it.
    queue  RPUSH adds a token. BLMOVE takes the oldest, and adds it to the queue's log of pops.
"""

import math
import re
from dataclasses import dataclass, field

from support.history import Operation

OK, FAILED, UNKNOWN = "ok", "failed", "unknown"
TOKEN_SIZE = 12  # All have one size, so that APPEND's reply says where its token went.


def token_of(client, number):
    return f"{client}.{number:x}".ljust(TOKEN_SIZE)


def tokens_in(value):
    return (value or b"").decode().split()


def key_of(tag, scene, name):
    """No operation uses the keys of two scenes, so each scene can be checked alone."""
    return f"{{{tag}}}{scene}:{name}"


def scene_of(key):
    return key.partition(":")[0]


def pops_of(queue):
    return f"{queue}.popped"


def brief(tokens):
    return f"[{' '.join(tokens if len(tokens) <= 4 else [tokens[0], '...', *tokens[-2:]])}]"


@dataclass(eq=False)
class Call(Operation):
    """An operation that is not OK has the appends that it would have made, and no reads."""

    appends: dict = field(default_factory=dict)
    scene: str = ""
    text: str = ""
    client: int = 0
    node: str = ""
    outcome: str = UNKNOWN
    answered: float = math.inf
    places: dict = field(default_factory=dict)  # Key to how many tokens came before its own.
    pops: str = ""  # A queue.
    follows: "Call | None" = None  # The one before it in its pipeline.
    may_be_stale: bool = False
    note: str = ""  # Why it is not OK.

    def __str__(self):
        told = [f"read {brief(seen)}" for seen in self.reads.values()]
        told += [f"became token {place + 1}" for place in self.places.values()]
        if self.pops and self.outcome == OK:
            told.append(f"got {self.appends.get(pops_of(self.pops), 'nothing')}")
        return (
            f"{self.sent:9.4f} to {self.answered:9.4f}  client {self.client} on {self.node}"
            f"{' (READONLY)' * self.may_be_stale}: {re.sub(' +', ' ', self.text).strip()}"
            f" -> {', '.join(filter(None, [self.outcome, *told, self.note]))}"
        )
