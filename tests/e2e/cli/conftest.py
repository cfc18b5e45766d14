from contextlib import ExitStack, closing

import pytest

from support.scripted import Scripted


@pytest.fixture
def scripted():
    """Makes stand-ins for servers: scripted(), scripted("::1")."""
    with ExitStack() as made:
        yield lambda *host: made.enter_context(closing(Scripted(*host)))
