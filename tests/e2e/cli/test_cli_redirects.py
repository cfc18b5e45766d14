"""cinnabar-cli -c, with stand-ins for the nodes."""

import pytest

from support.resp import Error
from support.server import free_port


@pytest.fixture
def pair(scripted, cli_for):
    """A client of the first node, which sends GET to the second."""
    first, second = scripted(), scripted()
    first.replies["GET"] = Error(f"MOVED 7 {second.address}")
    second.replies["GET"] = b"here"
    return cli_for(first.port), first, second


def test_only_with_the_option_is_a_redirect_followed(pair):
    cli, first, second = pair
    assert cli("GET", "k")[:2] == (1, f"MOVED 7 {second.address}\n\n")
    assert cli("-c", "-r", 2, "GET", "k") == (0, "here\nhere\n", "")
    assert first.heard == second.heard == ["GET k"] * 2


def test_lines_and_the_prompt_say_where_they_went(pair):
    cli, first, second = pair
    notice = f"-> Redirected to slot [7] located at {second.address}\n"
    assert cli("-c", feed="GET k\nGET k\n") == (0, notice + "here\nhere\n", "")
    assert cli("-c", "--json", feed="GET k\n") == (0, '"here"\n', notice)
    terminal = cli.on_terminal("-c")
    terminal.expect(f"{first.address}> ")
    terminal.type("GET k\r")
    assert notice + '"here"\n' in terminal.expect(f"{second.address}> ")


def test_the_user_database_and_protocol_go_along(pair):
    cli, _, second = pair
    cli.output("-c", "-3", feed="AUTH ann sesame\nSELECT 2\nGET k\n")
    assert second.heard == ["AUTH ann sesame", "SELECT 2", "HELLO 3", "GET k"]


def test_ask_holds_for_one_command(pair):
    cli, first, second = pair
    first.replies["GET"] = Error(f"ASK 7 {second.address}")
    cli.output("-c", feed="GET k\nPING\n")
    assert second.heard == ["ASKING", "GET k", "PING"]


@pytest.mark.parametrize(
    ("host", "named"), [("127.0.0.2", ""), ("::1", ""), ("::1", "::1"), ("::1", "[::1]")]
)
def test_hosts(scripted, cli_for, host, named):
    try:
        first, second = scripted(host), scripted(host)
    except OSError:
        pytest.skip(f"this machine lacks the address {host}")
    first.replies["GET"] = Error(f"MOVED 7 {named}:{second.port}")
    output = cli_for(first.port).output("-c", "-h", host, feed="GET k\n")
    assert output == f"-> Redirected to slot [7] located at {second.address}\nOK\n"
    assert second.heard == ["GET k"]


def test_a_loop_ends(pair):
    cli, first, second = pair
    second.replies["GET"] = Error(f"MOVED 7 {first.address}")
    assert "Gave up after 16 redirects" in cli.failure("-c", "GET", "k")
    assert len(first.heard + second.heard) == 17


@pytest.mark.parametrize(("begin", "end"), [("MULTI", "DISCARD"), ("WATCH w", "UNWATCH")])
def test_a_transaction_stays_on_its_node(pair, begin, end):
    cli, _, second = pair
    assert "Not redirected" in cli.failure("-c", feed=f"{begin}\nGET inside\n{end}\nGET after\n")
    assert second.heard == ["GET after"]


def test_a_redirect_that_leads_nowhere_is_an_error_and_keeps_the_connection(pair):
    cli, first, second = pair
    second.replies["AUTH"] = Error("WRONGPASS no")
    for error, cause in {
        f"MOVED 7 127.0.0.1:{free_port()}": "Connection refused",
        f"MOVED 7 {second.address}": "WRONGPASS",
        f"MOVED 7 ?:{second.port}": "",
        "MOVED 7 127.0.0.1:65536": "",
        "MOVED": "",
    }.items():
        first.replies["GET"] = Error(error)
        status, output, errors = cli("-c", feed="GET k\nPING\n", REDISCLI_AUTH="sesame")
        assert status == 1 and output.endswith(f"{error}\n\nOK\n") and cause in errors
