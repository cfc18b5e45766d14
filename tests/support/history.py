"""Checks that a history of appends and reads is strictly serializable.

Each append adds a unique token to a key, so a key's final value gives the order of its writes, and
each read shows which of them it came after. With the order of real time and of each connection,
that makes a graph, and there is a valid serial order exactly when the graph has no cycle.
"""

import graphlib
import itertools
from dataclasses import dataclass, field


@dataclass(eq=False)
class Operation:
    appends: dict  # Key to token.
    reads: dict = field(default_factory=dict)  # Key to the tokens seen, before its own appends.
    sent: float = 0
    answered: float = 0


def data_edges(operations, final):
    writer = {(key, token): op for op in operations for key, token in op.appends.items()}
    stored = [(key, token) for key, tokens in final.items() for token in tokens]
    assert sorted(stored) == sorted(writer), "a write was lost or repeated"
    for key, tokens in final.items():
        yield from itertools.pairwise(writer[key, token] for token in tokens)
    for op in operations:
        for key, seen in op.reads.items():
            tokens = final[key]
            assert seen == tokens[: len(seen)], f"{key} never held {seen}"
            if seen:
                yield writer[key, seen[-1]], op
            if len(seen) < len(tokens) and writer[key, tokens[len(seen)]] is not op:
                yield op, writer[key, tokens[len(seen)]]


def time_edges(operations):
    """Instants are nodes too, which keeps the number of edges linear."""
    yield from itertools.pairwise(sorted({t for op in operations for t in (op.sent, op.answered)}))
    for op in operations:
        yield op.sent, op
        yield op, op.answered


def check_strictly_serializable(sessions, final):
    """`sessions` has each connection's operations in order, and `final` each key's tokens."""
    operations = [op for session in sessions for op in session]
    graph = graphlib.TopologicalSorter()
    session_edges = (edge for session in sessions for edge in itertools.pairwise(session))
    for before, after in (*data_edges(operations, final), *time_edges(operations), *session_edges):
        graph.add(after, before)
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        raise AssertionError(f"no serial order explains {error.args[1][:8]}") from None
