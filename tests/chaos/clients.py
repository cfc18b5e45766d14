"""Clients, each of which works on the keys of one hash tag and records all that it does."""

import itertools
import math
import time

from chaos import operations
from chaos.history import FAILED, OK, key_of, token_of
from support.resp import Connection, Error

# Each means that the command did not run. Any other error fails the run.
REFUSALS = {
    *("MOVED", "ASK", "TRYAGAIN", "CLUSTERDOWN", "NOREPLICAS", "LOADING", "READONLY"),
    *("MASTERDOWN", "EXECABORT", "UNBLOCKED"),
}
SCENE_SECONDS = 2  # Then there are new keys, so that values stay small.
LOCK_SECONDS = 0.25  # Nobody unlocks: the contest moves on to a new lock.


class Client:
    """Follows redirects, and soon gives up on a node that is silent or refuses."""

    timeout = 0.6  # This and the next are in node timeouts.
    pause = 0.03
    is_loyal = False
    may_be_stale = False

    def __init__(self, fleet, number, tag, era, rng):
        self.fleet, self.number, self.tag, self.era, self.rng = fleet, number, tag, era, rng
        self.tokens = (token_of(number, count) for count in itertools.count())
        self.calls, self.last_served = [], -math.inf
        self.node = self.connection = None

    def run(self, stop):
        try:
            while not stop.wait(self.rng.uniform(0, 2 * self.pause) * self.fleet.node_timeout):
                try:
                    self.connect()
                    self.exchange(self.choose())
                except OSError as error:
                    self.leave(stays=self.is_loyal and isinstance(error, TimeoutError))
        finally:
            self.leave()

    def connect(self):
        if not self.connection:
            self.node = self.node or self.fleet.find_master(self.tag, self.rng)
            self.dial()
            self.fleet.greet_master(self.connection)

    def dial(self):
        self.connection = Connection(self.node.port, timeout=self.timeout * self.fleet.node_timeout)

    def leave(self, stays=False):
        if self.connection:
            self.connection.close()
        self.connection, self.node = None, self.node if stays else None

    def keys(self):
        """Two logs, a queue and a lock."""
        now = self.fleet.now()
        scene = f"{self.era}.{now // SCENE_SECONDS:.0f}"
        names = [*self.rng.sample(["a", "b"], 2), "queue", f"lock{now // LOCK_SECONDS:.0f}"]
        return [key_of(self.tag, scene, name) for name in names]

    def choose(self):
        """One request, or a pipeline."""
        keys, count = self.keys(), self.rng.choice([1, 1, 1, 4])
        return [self.request(*keys) for _ in range(count)]

    def request(self, log, other_log, queue, lock):
        token = next(self.tokens)
        append, read = operations.append(log, token), operations.read(other_log)
        match self.rng.randrange(12):
            case 0 | 1 | 2:
                return append
            case 3 | 4 | 5:
                return operations.read(self.rng.choice([log, log, lock]))
            case 6:
                return operations.transaction(read, append)
            case 7:
                return operations.transaction(read, append, operations.append(other_log, token))
            case 8:
                return operations.push(queue, token)
            case 9:
                return operations.pop(queue)
            case _:
                return operations.lock(lock, token)

    def exchange(self, requests):
        """A call stays unknown unless its reply is read."""
        sent, previous = self.fleet.now(), None
        for call, _, _ in requests:
            call.client, call.node, call.may_be_stale = (
                self.number,
                self.node.name,
                self.may_be_stale,
            )
            call.sent, call.follows, previous = sent, previous, call
            self.calls.append(call)
        self.connection.send_all(words for request in requests for words in request.commands)
        refusals = [refusal for request in requests if (refusal := self.receive(*request))]
        if refusals:
            self.react(*refusals[0].split())
        else:
            self.last_served = sent

    def receive(self, call, commands, take):
        replies = [self.connection.read() for _ in commands]
        call.answered = self.fleet.now()
        errors = [reply.text for reply in replies if isinstance(reply, Error)]
        if not errors:
            take(replies[-1])
            call.outcome = OK
            return None
        call.outcome, call.note = FAILED, errors[0]
        is_refused = isinstance(replies[-1], Error) and {e.split()[0] for e in errors} <= REFUSALS
        assert is_refused, f"a client was told {replies}:\n  {call}"
        return errors[0]

    def react(self, code, *words):
        if code == "MOVED":
            self.leave()
            self.node = self.fleet.node_at(int(words[1].rpartition(":")[2]))
        elif not self.is_loyal:
            self.leave()
            time.sleep(self.fleet.node_timeout / 20)


class Loyalist(Client):
    """Stays with its master until that redirects it or hangs up, and waits out a freeze."""

    timeout, is_loyal = 5, True


class Latecomer(Loyalist):
    """A deposed master's answer is stale only if it was asked after its heir's first write. A
    Loyalist has long been waiting by then, so this one keeps asking the same node anew."""

    timeout, pause = 0.4, 0.05

    def choose(self):
        return [operations.read(key) for key in self.keys()[:2]]


class ReplicaReader(Client):
    """Roams among the nodes of its shard."""

    may_be_stale = True

    def connect(self):
        if not self.connection or self.rng.random() < 0.05:
            self.leave()
            self.node = self.rng.choice(self.fleet.shard_of(self.tag).nodes)
            self.dial()
            self.connection("READONLY")

    def choose(self):
        return [operations.read(key) for key in self.keys() if not key.endswith("queue")]


CREW = [Client, Client, Loyalist, Latecomer, ReplicaReader]  # For each tag.
