"""cinnabar-cli's prompt, through a real terminal."""

import stat
import termios

import pytest

from support.server import wait_until
from support.terminal import CTRL_C, CTRL_D, CTRL_R, UP


class Prompt:
    """Call it with keys, to press Enter after them and get what is shown until the next prompt."""

    def __init__(self, cli, *arguments):
        self.terminal = cli.on_terminal(*arguments)
        self.wait()

    def wait(self):
        shown = self.terminal.expect("127.0.0.1:")
        self.state = self.terminal.expect("> ").lstrip("0123456789")
        return shown

    def __call__(self, keys):
        self.terminal.type(keys + "\r")
        self.terminal.expect("\n")
        return self.wait()

    def interrupt(self):
        self.terminal.type(CTRL_C)
        return self.wait()

    def leave(self, keys=CTRL_D):
        self.terminal.type(keys)
        status, shown = self.terminal.finish()
        assert status == 0, shown
        usual_modes = termios.ECHO | termios.ICANON | termios.ISIG
        assert termios.tcgetattr(self.terminal.fd)[3] & usual_modes == usual_modes


@pytest.fixture
def prompt(cli):
    prompt = Prompt(cli)
    yield prompt
    prompt.leave()


@pytest.fixture
def history(tmp_path):
    return tmp_path / ".cinnabar_cli_history"


def test_commands_and_editing(prompt, client):
    assert prompt("SET 名字 '朱砂石\x7f'") == "OK\n"
    assert client("GET", "名字") == "朱砂".encode()
    assert prompt("ET 名字 extra\x17\x01G") == '"朱砂"\n'
    assert prompt("2 INCR n") == "(integer) 1\n(integer) 2\n"
    assert prompt("") == ""
    assert "a quote is not closed" in prompt('GET "n')
    prompt.terminal.type("FLUSHALL")
    prompt.interrupt()
    assert prompt("DBSIZE") == "(integer) 2\n"
    assert "help @GROUP" in prompt("help")


def test_the_prompt_shows_the_database_and_a_transaction(prompt):
    for line, state in [
        ("SELECT 2", "[2]"),
        ("SELECT 99", "[2]"),
        ("MULTI", "[2](TX)"),
        ("SELECT 3", "[2](TX)"),
        ("help ping", "[2](TX)"),
    ]:
        prompt(line)
        assert prompt.state == state
    assert (prompt("EXEC"), prompt.state) == ("1) OK\n", "[3]")
    assert (prompt("RESET"), prompt.state) == ("RESET\n", "")


def test_completion(prompt, history):
    for keys, completed in [
        ("hgeta\th", "hgetall h"),
        ("2 DBS\t", "2 DBSIZE "),
        ("client getn\t", "client getname "),
        ("SET k v KEE\t", "SET k v KEEPTTL "),
        ("zrevrangeb\ts\tz 1 0", "zrevrangebyscore z 1 0"),
        ("help @hyp\t", "help @hyperloglog "),
        ("get nothing-fits\t", "get nothing-fits"),
    ]:
        prompt(keys)
        assert history.read_text().splitlines()[-1] == completed
    prompt.terminal.type("zpopm\t")
    prompt.terminal.expect("ZPOPMAX  ZPOPMIN")
    prompt.terminal.type(CTRL_C)
    prompt.terminal.expect("^C")
    prompt.wait()


def test_history_outlasts_the_program(cli, history):
    first, second = Prompt(cli), Prompt(cli)
    first("ECHO '你 好'")
    second("INCR n")
    assert first(UP) == '"你 好"\n'
    first.leave("quit\r")
    second.leave("EXIT\r")
    assert history.read_text() == "ECHO '你 好'\nINCR n\nECHO '你 好'\n"
    assert stat.S_IMODE(history.stat().st_mode) == 0o600

    later = Prompt(cli)
    assert later(UP * 2) == "(integer) 2\n"
    later.terminal.type(CTRL_R + "ECH\x05\r")
    later.terminal.expect('"你 好"')


def test_a_long_history_is_trimmed(cli, tmp_path):
    chosen = tmp_path / "chosen"
    chosen.write_text("".join(f"ECHO {i}\n" for i in range(3000)))
    cli.environment["REDISCLI_HISTFILE"] = str(chosen)
    assert Prompt(cli)(UP) == '"2999"\n'
    assert chosen.read_text().splitlines() == [f"ECHO {i}" for i in [*range(2000, 3000), 2999]]


def test_passwords_stay_out_of_the_history(prompt, history, server):
    prompt("ECHO auth")
    for line in [
        "CONFIG SET maxmemory 0 RequirePass sesame",
        "config set masterauth sesame",
        "AUTH sesame",
        '  "\\x61uth" default sesame',
        "2 auth sesame",
        "HELLO 2 SETNAME me AUTH default sesame",
        "ACL SETUSER ann >sesame",
        f"MIGRATE 127.0.0.1 {server.port} absent 0 100 AUTH sesame",
        f"MIGRATE 127.0.0.1 {server.port} absent 0 100 AUTH2 ann sesame",
    ]:
        assert "(error)" not in prompt(line)
    prompt('AUTH "sesame')
    prompt('CONFIG SET requirepass "sesame')
    assert prompt(UP) == '"auth"\n'
    prompt("AUHT sesame")
    prompt("CONFIG SET maxmemory 0")
    assert history.read_text() == "ECHO auth\nECHO auth\nCONFIG SET maxmemory 0\n"


def test_ctrl_c_ends_a_wait_and_the_session_goes_on(prompt, client):
    client("ACL", "SETUSER", "ann", "on", ">sesame", "+@all", "~*", "&*")
    prompt("HELLO 3 AUTH ann sesame")
    prompt("SELECT 4")

    prompt.terminal.type("SUBSCRIBE news\r")
    prompt.terminal.expect("Ctrl-C")
    client("PUBLISH", "news", "新闻")
    prompt.terminal.expect('3) "新闻"')
    prompt.interrupt()

    prompt.terminal.type("BLPOP empty 0\r")
    wait_until(lambda: client.info("clients")["blocked_clients"] == 1)
    prompt.interrupt()
    wait_until(lambda: client.info("clients")["blocked_clients"] == 0)

    prompt.terminal.type("MONITOR\r")
    prompt.terminal.expect("Ctrl-C")
    client("SET", "键", "\x1b")
    prompt.terminal.expect('"SET" "键" "\\x1b"')
    prompt.interrupt()

    prompt.terminal.type("CLIENT INFO\r")
    prompt.terminal.expect(" db=4 ")
    assert {"user=ann", "resp=3"} <= set(prompt.wait().split())


def test_a_restart_of_the_server(prompt, server):
    prompt("SELECT 1")
    prompt("MULTI")
    server.stop()
    assert "transaction was lost" in prompt("SET k 1")
    prompt.terminal.type("PING\r")
    prompt.terminal.expect("Connection refused")
    prompt.wait()
    server.start()
    assert prompt("INCR n") == "Connected again.\n(integer) 1\n"
    assert server.connect().pipeline([["SELECT", 1], ["KEYS", "*"]]) == ["OK", [b"n"]]
