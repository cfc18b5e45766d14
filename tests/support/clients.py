"""Reading CLIENT LIST, and some connections to try its filters on."""


def described(line):
    """A line's fields, with whole numbers as int."""
    fields = (field.split("=", 1) for field in line.decode().split())
    return {name: int(v) if v.lstrip("-").isdigit() else v for name, v in fields}


def listed(client, *filters):
    return [described(line) for line in client("CLIENT", "LIST", *filters).splitlines()]


class Crowd:
    """Connections named by letters: `m` asks about `a`, `b`, `c` and itself."""

    SETUPS = (
        ("m", "PING"),
        ("a", "CLIENT SETNAME first, CLIENT NO-EVICT on, CLIENT NO-TOUCH on, CLIENT CAPA redirect"),
        (
            "b",
            "CLIENT SETINFO lib-name lib, CLIENT SETINFO lib-ver 2, CLIENT NO-EVICT on, SELECT 1",
        ),
        ("c", "ACL SETUSER guest on nopass +@all &*, AUTH guest any, SUBSCRIBE news"),
    )

    def __init__(self, server):
        self.clients, self.ids = {}, {}
        for letter, setup in self.SETUPS:
            client = self.clients[letter] = server.connect()
            self.ids[letter] = client("CLIENT", "ID")
            client.pipeline(command.split() for command in setup.split(", "))
        self.addresses = {
            "peer": "{}:{}".format(*self.clients["a"].socket.getsockname()),
            "local": f"127.0.0.1:{server.port}",
        }

    def ask(self, words):
        return self.clients["m"]("CLIENT", *words.format(**self.ids, **self.addresses).split(" "))

    def listed(self, words):
        letters = {number: letter for letter, number in self.ids.items()}
        lines = self.ask("LIST " + words).splitlines()
        return "".join(letters.get(described(line)["id"], "") for line in lines)


# Filters, and whom of a crowd they choose. A space at the end stands for an empty value.
CHOICES = {
    "ID {b} {a} {a} SKIPME no": "ab",
    "ID {a} ID {c}": "ac",
    "ID NAME first": "",
    "NOT-ID {a} {m} NOT-ID {c}": "b",
    "NOT-ID NAME first": "a",
    "TYPE primary": "",
    "TYPE pubsub": "c",
    "NOT-TYPE pubsub": "mab",
    "USER guest": "c",
    "NOT-USER guest": "mab",
    "ADDR {peer}": "a",
    "NOT-ADDR {peer}": "mbc",
    "LADDR {local}": "mabc",
    "NOT-LADDR {local}": "",
    "IP 127.0.0.1": "mabc",
    "IP 127.0.0": "",
    "NOT-IP 127.0.0.1": "",
    "SKIPME yes": "abc",
    "MAXAGE 100000": "",
    "IDLE 100000": "",
    "NAME other name first": "a",
    "NAME FIRST": "",
    "NAME ": "",
    "NOT-NAME first": "mbc",
    "LIB-NAME lib LIB-VER 2": "b",
    "NOT-LIB-NAME lib": "mac",
    "NOT-LIB-VER 2": "mac",
    "DB 1": "b",
    "NOT-DB 1": "mac",
    "FLAGS N": "m",
    "FLAGS e": "ab",
    "FLAGS Te": "a",
    "FLAGS ": "mabc",
    "FLAGS e NOT-FLAGS eT": "b",
    "CAPA r": "a",
    "NOT-CAPA r": "mbc",
}
