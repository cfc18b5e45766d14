"""Fetches from a loopback HTTP port."""

from contextlib import closing
from http.client import HTTPConnection


def fetch(port, path, method="GET"):
    """The status and the body."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def samples(text):
    """Prometheus's lines, by name and labels."""
    lines = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, value in lines}
