import json
import math
import struct

from generators.grammar import Family, Pattern, keys_named, shape, unordered
from support.resp import Typed

INSIDES = {"max-level", "vset-uid", "hnsw-max-node-uid"}
FORMS = {"vq": [], "vf": ["NOQUANT"], "vb": ["BIN"], "vm": ["M", 8]}


class Near:
    """A number that depends on how a processor rounds a sum of floats."""

    def __init__(self, number):
        self.number = number

    def __eq__(self, other):
        a, b = self.number, getattr(other, "number", math.inf)
        return math.isclose(a, b, rel_tol=1e-5, abs_tol=1e-5) or (a != a and b != b)

    def __repr__(self):
        return f"~{self.number}"


def near(reply):
    if isinstance(reply.value, tuple):
        return Typed(reply.kind, [near(item) for item in reply.value])
    try:
        return Typed(reply.kind, Near(float(reply.value))) if reply.kind in "$," else reply
    except (TypeError, ValueError):
        return reply


def matches(size):
    """Equal scores come in any order, so each match is a group of `size`, and they go by name."""

    def view(reply):
        if not isinstance(reply.value, tuple):
            return reply
        step, items = 2 if reply.kind == "%" else size, reply.value
        groups = sorted((items[i : i + step] for i in range(0, len(items), step)), key=first_name)
        return Typed(reply.kind, [[near(item) for item in group] for group in groups])

    return view


def first_name(group):
    return group[0].value


def scores(reply):
    """In their order, whichever elements have them."""
    return near(Typed(reply.kind, reply.value[1::2])) if isinstance(reply.value, tuple) else reply


def raw(reply):
    if not isinstance(reply.value, tuple):
        return reply
    name, blob, *scales = reply.value
    if name.value == b"f32":
        blob = [Near(value) for (value,) in struct.iter_unpack("<f", blob.value)]
    return name, blob, [near(scale) for scale in scales]


def information(reply):
    if not isinstance(reply.value, tuple):
        return reply
    pairs = zip(reply.value[::2], reply.value[1::2], strict=True)
    return reply.kind, [(name, name.value in INSIDES or value) for name, value in pairs]


def kind(reply):
    return reply if reply.kind == "-" else (reply.kind, reply.value is None)


def components(rng):
    """Sevenths of 127 never fall half-way between two of Q8's steps, however they are rounded."""
    values = [rng.randrange(-7, 8) for _ in range(rng.choices([5, 3, 70], [30, 1, 1])[0])]
    values[rng.randrange(len(values))] = rng.choice([7, -7])
    scale = rng.choice([1, 0.125, 0, 64] if rng.random() < 0.1 else [1])
    return [value * scale for value in values]


def vector(rng):
    values = components(rng)
    if rng.random() < 0.5:
        return ["VALUES", len(values), *values]
    return ["FP32", struct.pack(f"<{len(values)}f", *values)]


def uneven(rng, sizes=(5, 3, 70)):
    """No projection of it cancels to nothing but rounding errors."""
    size = rng.choices(sizes, [30, 3, 1])[0]
    return ["VALUES", size, *(rng.uniform(0.5, 1) for _ in range(size))]


def element(rng):
    return f"e{rng.randrange(rng.choice([4, 25]))}"


def addition(rng):
    """Never to a key that other families use: Redis refuses to COPY a vector set."""
    prefix = rng.choice(list(FORMS))
    return [f"{prefix}{rng.randrange(2)}", *vector(rng), element(rng), *FORMS[prefix]]


def attributes(rng):
    values = [
        0,
        1,
        2.5,
        -3,
        "",
        "a",
        "ab",
        "1",
        'q"\n',
        "é",
        True,
        False,
        None,
        [],
        [1, "a", [2]],
        {},
    ]
    text = json.dumps({name: rng.choice(values) for name in rng.sample("abc", rng.choice([2, 3]))})
    at = rng.randrange(len(text))
    damaged = text[:at] + rng.choice(["", " ", ",", "x", "]", '"']) + text[at + 1 :]
    return rng.choices([text, damaged], [5, 1])[0]


def term(rng, depth):
    atoms = ".a .b .c .a .b 0 1 2.5 -3 1e1 'a' \"ab\" \"\" '1' null [] [1,'a'] [0,-3,]"
    operators = "+ - * / % ** > >= < <= == == != in in and && or or ||"
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(["", "", "", "not ", "!"]) + rng.choice(atoms.split())
    text = " ".join([term(rng, depth - 1), rng.choice(operators.split()), term(rng, depth - 1)])
    return f"({text})" if rng.random() < 0.4 else text


def expression(rng):
    text = term(rng, rng.choice([1, 1, 2, 3]))
    at = rng.randrange(len(text))
    damaged = text[:at] + rng.choice(["", *"()[],.-'$x1"]) + text[at + rng.randrange(2) :]
    return damaged if rng.random() < 0.2 else text


def bound(rng):
    return rng.choice(["-", "+", "[", *(mark + element(rng) for mark in "[[((")])


QUERY = "<ELE element | vector>"

FAMILY = Family(
    words={
        "key": lambda rng: keys_named(rng.choice(list(FORMS)), 2)(rng),
        "reduced": lambda rng: f"vr{rng.randrange(2)}",
        "kept": lambda rng: rng.choice([3, 3, 3, 2, 9]),
        "addition": addition,
        "vector": vector,
        "uneven": uneven,
        # Where REDUCE keeps every dimension, Redis projects the elements but not the queries.
        "wide": lambda rng: uneven(rng, (5, 4, 70)),
        "element": element,
        "attributes": attributes,
        "nothing": lambda rng: "",
        "expression": expression,
        "bound": bound,
        "effort": lambda rng: rng.choice([100, 200, 5000]),
        "epsilon": lambda rng: rng.choice([0.01234, 0.23456, 0.61234, 3]),
    },
    patterns=[
        # With CAS, Redis forgets to count the attributes.
        Pattern("VADD addition [EF effort] [CAS | SETATTR attributes]", weight=5, sturdy=True),
        Pattern("VADD VX [REDUCE kept] vector element [BIN] [M count] [EF count] ; DEL VX"),
        Pattern("SET VS value ; VADD VS vector element", weight=0.1, sturdy=True),
        Pattern("VADD reduced [REDUCE kept] wide element NOQUANT", sturdy=True),
        Pattern("VEMB <key | reduced> element", near, sturdy=True),
        Pattern("VEMB key element RAW", raw, sturdy=True),
        Pattern("VEMB key element [RAW]", shape),
        "VREM key element",
        "VSETATTR key element <attributes | attributes | attributes | nothing>",
        "<VGETATTR | VISMEMBER> key element",
        "<VCARD | VDIM> <key | reduced>",
        Pattern("VINFO <key | reduced>", information),
        Pattern("VLINKS key element [WITHSCORES]", kind),
        Pattern("VRANDMEMBER key [index]", shape),
        "VRANGE key bound bound [index]",
        Pattern(
            f"VSIM key {QUERY} [COUNT count] [EF count] [FILTER-EF count] [WITHSCORES] TRUTH", shape
        ),
        Pattern(f"VSIM key {QUERY} WITHSCORES [COUNT count] TRUTH", scores, sturdy=True),
        Pattern("VSIM reduced <ELE element | uneven> WITHSCORES TRUTH", scores, sturdy=True),
        Pattern(
            f"VSIM key {QUERY} COUNT 99 [EPSILON epsilon] WITHSCORES WITHATTRIBS TRUTH",
            matches(3),
            sturdy=True,
        ),
        Pattern(f"VSIM key {QUERY} COUNT 99 WITHATTRIBS [NOTHREAD] TRUTH", matches(2), sturdy=True),
        Pattern("VSIM key ELE element COUNT 99 FILTER expression TRUTH", unordered, 6, sturdy=True),
    ],
    dumps={"vectorset": "VRANGE key - +"},
)
