"""Turns patterns such as "SET key value [NX | XX] [EX ttl]" into commands.

A lower-case word calls the function of that name, which returns a word or a list of words.
[a b] is optional, <a | b> is a choice, and "..." inside brackets repeats them.
A ; starts another command.
"""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from support.resp import Typed

JUNK = [b"", b"x", b" 1", b"1 ", b"01", b"+1", b"-0", b"1.5", b"0", b"-1", b"nan", b"inf", b"\0"]
JUNK += [2**63, -(2**63) - 1, b"1e400", b"NX", b"(", b"-"]


def exactly(reply):
    return reply


def unordered(reply, size=1):
    """For an array whose order means nothing. Groups of `size` elements stay together."""
    if not isinstance(reply.value, tuple):
        return reply
    items = reply.value
    groups = [items[i : i + size] for i in range(0, len(items), size)]
    return Typed(reply.kind, sorted(groups, key=repr))


def unordered_pairs(reply):
    """For pairs in any order, whether flat or nested."""
    nested = isinstance(reply.value, tuple) and any(item.kind == "*" for item in reply.value)
    return unordered(reply, 1 if nested else 2)


def shape(reply):
    """For replies left to chance: only types, lengths, nulls and errors must agree."""
    if isinstance(reply.value, tuple):
        return Typed(reply.kind, [shape(item) for item in reply.value])
    return reply if reply.kind == "-" else Typed(reply.kind, reply.value is None)


def sign(reply):
    """For a time that depends on when it is asked for."""
    return Typed(":", min(reply.value, 0)) if reply.kind == ":" else reply


@dataclass
class Pattern:
    text: str
    view: Callable = exactly  # What part of the reply two servers must agree on.
    weight: float = 1
    diverges: bool = False  # It writes by chance, so its keys are deleted afterwards.
    timed: bool = False  # Damage could give it a short life, so then its keys are deleted too.
    sturdy: bool = False  # Never damage it.
    unless: Callable | None = None  # Picks out forms that Cinnabar takes only because Valkey does.


@dataclass
class Family:
    """`words` are functions of a random.Random. `dumps` show a key whole, by the name of a type."""

    patterns: list
    words: dict = field(default_factory=dict)
    dumps: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)  # Such as low limits for compact encodings.

    def __post_init__(self):
        self.patterns = [Pattern(p) if isinstance(p, str) else p for p in self.patterns]


def keys_named(prefix, count=6):
    """Mostly this family's keys, and at times ones that every family uses, to get wrong types."""
    return lambda rng: f"{prefix if rng.random() < 0.9 else 'shared'}{rng.randrange(count)}"


def value(rng):
    size = rng.choices([0, 1, 3, 12, 44, 62, 63, 64, 65, 300, 5000], [2, 9, 9, 9] + [1] * 7)[0]
    return rng.choice([rng.randbytes(size), rng.randrange(-5, 1000), b"v" * size])


def number(rng):
    return rng.choice(
        [
            rng.randrange(-10, 10),
            round(rng.uniform(-100, 100), rng.randrange(4)),
            rng.uniform(-1, 1) * 10.0 ** rng.randrange(-25, 25),
            rng.choice(["inf", "-inf", "+inf", "1e3", "0x10", ".5", "5.", "-0", 2**53 + 1, 2**63]),
        ]
    )


COMMON_WORDS = {
    "value": value,
    "number": number,
    "index": lambda rng: rng.choice([rng.randrange(-6, 6), rng.randrange(-300, 300)]),
    "count": lambda rng: rng.choice([0, 1, 1, 2, 3, 10, 200]),
    "integer": lambda rng: rng.choice([rng.randrange(-99, 99), 2**63 - 1, -(2**63), 2**62]),
    "seconds": lambda rng: rng.choice([10**5, 10**6, 10**7]) + rng.randrange(9) * 10**4,
    "unix-seconds": lambda rng: rng.choice([5, 4 * 10**9 + rng.randrange(9), 2**63 - 1]),
    "unix-ms": lambda rng: rng.choice([5, 4 * 10**12 + rng.randrange(2000), 2**63 - 1]),
    "glob": lambda rng: "".join(rng.choices(["*", "?", "[a-m]", "[^1]", "\\", *"sm1["], k=3)),
}


def parse(tokens):
    """A list of alternatives, each a list of words and (bracket, alternatives) groups."""
    alternatives = [[]]
    for token in tokens:
        if token in "]>":
            break
        if token == "|":
            alternatives.append([])
        else:
            alternatives[-1].append((token, parse(tokens)) if token in "[<" else token)
    return alternatives


def expand(alternatives, rng, words):
    items = rng.choice(alternatives)
    for _ in range(rng.choice([1, 1, 2, 3, 6]) if "..." in items else 1):
        for item in items:
            if isinstance(item, tuple):
                if item[0] == "<" or rng.random() < 0.5:
                    yield from expand(item[1], rng, words)
            elif item[0].islower():
                made = words[item](rng)
                yield from made if isinstance(made, list) else [made]
            elif item != "...":
                yield item.lower() if item.isalpha() and rng.random() < 0.1 else item


def damage(command, rng):
    at = rng.randrange(1, len(command) + 1)
    rest = command[at + 1 :]
    options = [rest, [rng.choice(JUNK), *rest], [rng.choice(JUNK), *command[at:]], []]
    return command[:at] + rng.choice(options + [command[at:] + command[at:]])


def generate(families, rng, count):
    """Yields (words, view). The view is None where the reply does not matter."""
    choices = [
        (pattern, parse(iter(re.findall(r"[][<>|]|[^][<>|\s]+", pattern.text))), family)
        for family in families
        for pattern in family.patterns
    ]
    for pattern, tree, family in rng.choices(choices, [c[0].weight for c in choices], k=count):
        command = list(expand(tree, rng, COMMON_WORDS | family.words))
        damaged = not pattern.sturdy and rng.random() < 0.15
        if damaged:
            command = damage(command, rng)
        if pattern.unless and pattern.unless(command):
            continue
        for is_break, words in itertools.groupby(command, lambda word: word == ";"):
            if not is_break:
                yield list(words), pattern.view
        if pattern.diverges or (pattern.timed and damaged):
            yield ["DEL", "nothing", *command[1:]], None
