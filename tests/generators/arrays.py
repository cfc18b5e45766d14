import re

from generators.grammar import Family, Pattern, keys_named, number, shape, value

HIGHEST = 2**64 - 2
ODD_INDEXES = ["+3", " 4", "007", "-05", " -1", "2\0x", HIGHEST + 1, HIGHEST + 2]

# Redis heeds NOCASE for an escaped letter in some patterns only, so there are none here.
REGEX_PARTS = [*"aabvvA1.*+?|()()^[]{}-,", "\0", "\n", "é", "[ab]", "[^a]", "[0-9]", "[^A-Z]"]
REGEX_PARTS += ["{2}", "{1,2}", "{,2}", "{0}", "{2,}", "{,}", "{256}", "{2,1}", "[[:alpha:]]"]
REGEX_PARTS += ["[^[:digit:]a]", "[[:nope:]]", "[]^-]", "(?i)", "(?-i)", "(?n)", "(?:", "(?#"]
REGEX_PARTS += ["\\" + name for name in [*"<>wWdDsSn1Q.\\", "Q.a\\E", "x31", "x{", "x{100}"]]
# In some patterns Redis takes a NUL for the end of the text, so these are kept away from any.
END_SEEKERS = ["$", "\\b", "\\B"]
APPROXIMATE = re.compile(r"{[\d,]*[-+]")  # We refuse these, and some stop Redis.


def position(rng):
    """Mostly close together, at times across many leaves, and at times around a power of two."""
    edge = rng.choice([2**16, 2**32, 2**63, HIGHEST - 3]) + rng.randrange(-3, 4)
    choices = [rng.randrange(12), rng.randrange(900), edge, rng.choice(ODD_INDEXES)]
    return rng.choices(choices, [30, 15, 2, 1])[0]


def words(rng):
    return "".join(rng.choices(["a", "b", "A", "ab", " ", "1", "-", "]", "\n", "é"], k=4))


def element(rng):
    integer = rng.choice([1, -1]) * 2 ** rng.randrange(65) + rng.randrange(-1, 2)
    return rng.choice([value(rng), number(rng), integer, words(rng), rng.randrange(80) / 8])


def run(rng):
    """Enough of one kind to fill leaves, whose layout depends on the kind."""
    kinds = [lambda: rng.randrange(-99, 999), lambda: f"v{rng.randrange(10)}", lambda: element(rng)]
    make = rng.choice(kinds)
    return [make() for _ in range(rng.randrange(1, 300))]


def regex(rng, parts=REGEX_PARTS):
    pattern = "".join(rng.choices(parts, k=rng.randrange(1, 6)))
    return regex(rng, parts) if APPROXIMATE.search(pattern) else pattern


def without_layout(reply):
    """After its first three figures, ARINFO describes a server's own way of storing an array."""
    if reply.kind == "-":
        return reply
    return reply.value[:6], reply.value[::2], shape(reply)


# The ring keys get no far indexes, which would have each ARRING drop nearly everything.
FAMILY = Family(
    words={
        "key": keys_named("array"),
        "ring": keys_named("ring", 2),
        "at": position,
        "bound": lambda rng: rng.choice(["-", "+", position(rng)]),
        "near": lambda rng: rng.randrange(12),
        "element": element,
        "run": run,
        "text": lambda rng: rng.choice([element(rng), words(rng)[:2], "", "V", 1]),
        "regex": regex,
        "words": words,
        "lines": lambda rng: "lines",
        "any-regex": lambda rng: regex(rng, REGEX_PARTS + END_SEEKERS * 2),
        "size": lambda rng: rng.choice([5, 5, 5, 8, 8, 300, 1, 0, 2**63 - 1]),
    },
    patterns=[
        Pattern("ARSET key at <element ...>", weight=2),
        Pattern("<ARSET key at | ARINSERT key | ARRING ring size> run", weight=0.5),
        Pattern("ARMSET key <at element ...>", weight=2),
        "ARINSERT <key | key | ring> <element ...>",
        Pattern("ARRING ring size <element ...>", weight=2),
        Pattern("ARRING key size <element ...>", weight=0.3),
        "<ARSEEK key at | ARSEEK ring near>",
        "<ARDEL key <at ...> | ARDEL ring near>",
        Pattern("ARDELRANGE key <at at ...>", weight=0.5),
        "<ARGET key at | ARMGET key <at ...>>",
        "<ARCOUNT | ARLEN | ARNEXT> <key | ring>",
        "ARGETRANGE <key | ring> at at",
        "ARSCAN key at at [LIMIT count]",
        "ARLASTITEMS <key | ring> <count | integer> [REV]",
        Pattern("AROP key at at <SUM | SUM | MIN | MAX | AND | OR | XOR | USED>", weight=2),
        "AROP key at at MATCH text",
        "ARGREP key bound bound <<EXACT text | MATCH text | GLOB glob | RE regex> ...> "
        "[<AND | OR | NOCASE | WITHVALUES | LIMIT count> ...]",
        Pattern("ARRING lines 50 <words ...>", weight=0.5, sturdy=True),
        Pattern("ARGREP lines - + RE any-regex [NOCASE]", weight=2),
        Pattern("ARINFO key [FULL]", without_layout),
        Pattern("<TYPE key | SORT key | COPY key key REPLACE | RENAME key key>", weight=0.3),
    ],
    dumps={"array": f"ARSCAN key 0 {HIGHEST}"},
)
