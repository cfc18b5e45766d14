"""JSON documents, with a wide object, a long array and a little of every other kind."""

import json

TYPE = "ReJSON-RL"
LARGE = 6000

WRITES = """JSON.SET key $.members.e1 n; JSON.SET key $.fresh [0.1,7] FPHA FP16;
    JSON.DEL key $.fresh;
    JSON.NUMINCRBY key $.count n; JSON.NUMMULTBY key $.ratio -1; JSON.TOGGLE key $.flag;
    JSON.STRAPPEND key $.text "more"; JSON.ARRAPPEND key $.rows n few; JSON.ARRPOP key $.rows few;
    JSON.ARRINSERT key $.rows 0 {"id":1}; JSON.ARRTRIM key $.rows 1 -1; JSON.CLEAR key $.count;
    JSON.MERGE key $.members {"e2":null,"e3":{"deep":true}}; JSON.DEL key $.rows[?(@.id==2)];
    JSON.MSET key $.count n other $.members.e2 few; JSON.NUMINCRBY key $.rows[*].id 1"""


def fill(key, size):
    document = {
        "count": 1,
        "ratio": 0.1,
        "flag": True,
        "text": 'a "naïve" 🌊\n',
        "limits": [None, -(2**63), 2**64 - 1, 5e-324, -0.0, {}],
        "members": {f"e{i}": f"the value of member {i}" for i in range(size)},
        "rows": [{"id": i, "price": i / 7} for i in range(size)],
    }
    return [
        ("JSON.SET", key, "$", json.dumps(document)),
        ("JSON.SET", key, "$.vector", "[0.1,0.2,3]", "FPHA", "FP32"),
        ("JSON.DEL", key, "$.members.e0"),
    ]


def read(client, key):
    return client("JSON.GET", key)
