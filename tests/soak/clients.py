"""Clients that each keep doing one kind of work, and check every answer that can be foretold."""

import itertools
import time
from collections import deque

from generators import families
from generators.grammar import generate
from soak.pair import PATIENCE
from support.resp import Connection, Error, Push, encode

# The generated commands flush and swap databases 0, 1 and 15, so the others work elsewhere.
CACHE_DATABASE, KEPT_DATABASE = 4, 5
BRIEF_MS, LASTING_MS = 200, 10**9
FAMILIES = list(families().values())
REFUSALS = ("OOM", "LOADING", "READONLY", "UNBLOCKED")


class RefusedError(Exception):
    """The server may not do that just now."""


def accept(command, reply):
    if isinstance(reply, Error):
        assert any(word in reply.text for word in REFUSALS), f"{command}: {reply.text}"
        raise RefusedError
    return reply


def babble(rng, count):
    commands = (words for words, _ in generate(rng.sample(FAMILIES, 2), rng, count))
    return [["FLUSHDB"] if words[0].upper() == "FLUSHALL" else words for words in commands]


class Client:
    """Subclasses define `step`, and are tallied under `kind`."""

    database = 0
    protocol = 2

    def __init__(self, pair, rng):
        self.pair, self.rng = pair, rng
        self.steps = 0

    def server(self):
        return self.pair.master

    def run(self, stop):
        while not stop.is_set():
            opened = time.monotonic()
            try:
                self.work_on_one_connection(stop)
            except RefusedError:
                time.sleep(0.02)
            except ConnectionError:
                assert opened <= self.pair.disturbed_until, "a connection was lost for no reason"
                time.sleep(0.02)

    def work_on_one_connection(self, stop):
        self.port = self.server().port
        with Connection(self.port, self.protocol, PATIENCE) as self.connection:
            self.ask(("SELECT", self.database), *self.greeting())
            while not stop.is_set() and self.rng.random() > 0.01:
                self.step()
                self.steps += 1
                self.pair.count(self.kind)

    def greeting(self):
        return []

    def send(self, commands):
        """Returns the replies, whatever they are."""
        self.connection.send_all(commands)
        replies = (self.connection.read() for _ in itertools.count())
        answers = (reply for reply in replies if not isinstance(reply, Push))
        answers = list(itertools.islice(answers, len(commands)))
        self.pair.count("commands", len(commands))
        return answers

    def ask(self, *commands):
        """For commands that fail only if they are refused."""
        return list(map(accept, commands, self.send(commands)))


class Babbler(Client):
    """Sends generated commands of every family, good and bad."""

    kind = "generated batches"
    BATCH = 150

    def __init__(self, pair, rng):
        super().__init__(pair, rng)
        self.earlier = deque(maxlen=100)

    def step(self):
        batch, token = babble(self.rng, self.BATCH), self.rng.randbytes(8)
        *replies, echo = self.send([*batch, ("ECHO", token)])
        assert accept("ECHO", echo) == token, "replies are out of step"
        if any(isinstance(reply, Error) and "OOM" in reply.text for reply in replies):
            self.ask(*(words for n in (0, 1, 15) for words in [("SELECT", n), ("FLUSHDB",)]))
        self.earlier.append((len(batch), b"".join(encode(*words) for words in batch)))
        self.repeat_unanswered()

    def repeat_unanswered(self):
        """Making commands and reading replies cost far more than running them."""
        counts, streams = zip(*self.rng.choices(self.earlier, k=10), strict=True)
        self.connection.socket.sendall(encode("CLIENT", "REPLY", "OFF") + b"".join(streams))
        self.ask(("CLIENT", "REPLY", "ON"))
        self.pair.count("commands", sum(counts))


class Quitter(Client):
    """Hangs up in the middle of a command or while blocked, with replies unread."""

    kind = "hang-ups"

    def step(self):
        stream = b"".join(
            encode(*words) for words in [*babble(self.rng, 20), ("BLPOP", "list0", 0)]
        )
        with Connection(self.port) as doomed:
            doomed.socket.sendall(stream[: self.rng.randrange(len(stream) * 2)])
            time.sleep(0.05)


class Meddler(Client):
    """Blocks on the generated commands' keys, and makes them and their fields expire."""

    kind = "blocking calls"

    def step(self):
        rng, wait, life = self.rng, 0.01, self.rng.randrange(1, BRIEF_MS)
        names = ("list", "zset", "stream", "hash", "set", "string", "shared")
        key = {name: f"{name}{rng.randrange(3)}" for name in names}
        reading = ("BLOCK", 10, "STREAMS", key["stream"])
        blocking = [
            ("BLPOP", key["list"], key["shared"], wait),
            ("BLMOVE", key["list"], "list3", "LEFT", "RIGHT", wait),
            ("BZMPOP", wait, 2, key["zset"], key["shared"], "MIN", "COUNT", 3),
            ("XREAD", *reading, "$"),
            ("XREADGROUP", "GROUP", "g", "meddler", *reading, ">"),
            ("WAIT", 1, 10),
            ("WAITAOF", 1, 1, 10),
        ]
        *_, reply = self.send(
            [
                ("PEXPIRE", key[rng.choice(names)], life),
                ("HPEXPIRE", key["hash"], life, "FIELDS", 2, "m1", f"m{rng.randrange(12)}"),
                rng.choice(blocking),
            ]
        )
        if isinstance(reply, Error) and reply.text.startswith("UNBLOCKED"):
            raise RefusedError  # The master has stepped down, and now hangs up.


class Cache(Client):
    """Writes more than fits, and must read back its own value or none."""

    kind = "cache batches"
    database = CACHE_DATABASE
    protocol = 3

    def greeting(self):
        return [("CLIENT", "TRACKING", "ON")]

    @staticmethod
    def value_of(number):
        return b"%07d " % number * (number % 40) ** 2

    def step(self):
        rng = self.rng
        numbers = [rng.randrange(5000) for _ in range(40)]
        lives = [rng.choice([rng.randrange(1, BRIEF_MS), LASTING_MS]) for _ in numbers]
        writes = zip(numbers, lives, strict=True)
        self.ask(*(("SET", n, self.value_of(n), "PX", life) for n, life in writes))
        numbers = [rng.randrange(5000) for _ in range(40)]
        for number, value in zip(numbers, self.ask(("MGET", *numbers))[0], strict=True):
            assert value in (None, self.value_of(number)), f"key {number} holds {value[:80]}"
        self.grow_a_collection()

    def grow_a_collection(self):
        """Large ones are saved, moved and freed in ways of their own."""
        first, life = self.rng.randrange(10**4), self.rng.randrange(1, BRIEF_MS)
        members = range(first, first + 200)
        name, *rest = self.rng.choice(
            [
                ("SADD", *members),
                ("RPUSH", *members),
                ("ZADD", *members),
                ("HSET", *members),
                ("HSETEX", "PX", life, "FIELDS", 100, *members),
            ]
        )
        key = f"large:{name[0]}"
        lifetime = life if self.rng.random() < 0.01 else LASTING_MS
        self.ask(("MULTI",), (name, key, *rest), ("PEXPIRE", key, lifetime), ("EXEC",))


class Publisher(Client):
    """Must hear its own messages, in order, among keyspace events."""

    kind = "message bursts"

    def step(self):
        channel, *messages = (self.rng.randbytes(8) for _ in range(20))
        with Connection(self.port, timeout=PATIENCE) as listener:
            for command in [("PSUBSCRIBE", "__keyevent@*__:e*"), ("SUBSCRIBE", channel)]:
                listener.send(*command)
                while accept(command, listener.read())[0] == b"pmessage":
                    continue
            self.ask(*(("PUBLISH", channel, message) for message in messages))
            self.ask(("PUBLISH", channel, "end"))
            heard = iter(listener.read, [b"message", channel, b"end"])
            news = [item[2] for item in heard if item[0] == b"message"]
            assert news == messages, "messages were lost or reordered"
        time.sleep(0.01)


# The rest rely on keys that have no deadline, and so are safe from a volatile policy.

ACCOUNTS = [f"account{i}" for i in range(16)]
TRAYS = [f"tray{i}" for i in range(4)]
TOKENS = [b"a", b"b", b"c"]
OPENING = [
    ("SELECT", KEPT_DATABASE),
    ("MULTI",),
    ("FLUSHDB",),
    ("RPUSH", TRAYS[0], *TOKENS),
    ("EXEC",),
]


class Teller(Client):
    """Moves amounts between accounts, which always add up to nothing."""

    kind = "transfers"
    database = KEPT_DATABASE
    MOVE = "redis.call('decrby', %s, ARGV[1]) return redis.call('incrby', %s, ARGV[1])"

    def step(self):
        source, target = self.rng.sample(ACCOUNTS, 2)
        amount = self.rng.randrange(1, 100)
        self.ask(
            ("EVAL", self.MOVE % ("KEYS[1]", "KEYS[2]"), 2, source, target, amount),
            ("EVAL", self.MOVE % ("ARGV[2]", "ARGV[3]"), 0, amount, target, source),
            ("MULTI",),
            ("DECRBY", source, amount),
            ("INCRBY", target, amount),
            ("EXEC",),
        )
        balances = self.ask(("WATCH", source, target), ("MGET", source, target))[1]
        swap = ("MSET", source, balances[1] or 0, target, balances[0] or 0)
        self.ask(("MULTI",), swap, ("EXEC",))


class Juggler(Client):
    """Passes tokens between trays, waiting for one if the tray is empty."""

    kind = "blocking moves"
    database = KEPT_DATABASE

    def step(self):
        self.ask(("BLMOVE", *self.rng.sample(TRAYS, 2), "LEFT", "RIGHT", 0.02))


class Auditor(Client):
    """Never finds half a transfer, or a token lost or doubled, on either server."""

    kind = "audits"
    database = KEPT_DATABASE

    def server(self):
        return self.rng.choice(list(self.pair))

    def step(self):
        reads = [("MGET", *ACCOUNTS), *(("LRANGE", tray, 0, -1) for tray in TRAYS)]
        *_, (role, balances, *trays) = self.ask(("MULTI",), ("ROLE",), *reads, ("EXEC",))
        assert sum(int(balance or 0) for balance in balances) == 0, f"half a transfer: {balances}"
        tokens = sorted(itertools.chain(*trays))
        is_behind = role[0] == b"slave" and not tokens  # It may have restarted from before OPENING.
        assert tokens == TOKENS or is_behind, f"the tokens are {tokens}"
        time.sleep(0.005)


class Scribe(Client):
    """Counts, and never finds that an answered write was lost or that any ran twice."""

    kind = "counted writes"
    database = KEPT_DATABASE
    answered = unanswered = 0

    def step(self):
        self.unanswered += 1
        (count,) = self.ask(("INCR", "count"))
        assert 0 < count - self.answered <= self.unanswered, f"{count} follows {self.answered}"
        self.answered, self.unanswered = count, 0


CASUAL = [Babbler, Babbler, Babbler, Quitter, Meddler, Meddler, Cache, Publisher]
EXACTING = [Teller, Teller, Juggler, Juggler, Auditor, Scribe]
