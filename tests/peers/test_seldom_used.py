"""Options and mistakes that the generated commands never reach get Redis's replies."""

import shlex

import pytest

SCRIPTS = r"""
return redis.sha1hex('')
return redis.sha1hex('a', 'b')
return redis.log(redis.LOG_DEBUG, 'a', 1, {})
return redis.log(redis.LOG_DEBUG)
return redis.log('x', 'y')
return redis.log(9, 'y')
return redis.error_reply('MINE bad')
return redis.error_reply('-MINE bad')
return redis.error_reply(1)
return redis.status_reply('fine')
return redis.status_reply()
return redis.setresp()
return redis.setresp(4)
return redis.set_repl()
return redis.set_repl(7)
return {redis.replicate_commands(), redis.breakpoint(), redis.debug('x')}
redis.setresp(3) redis.call('sadd', 's', 'm') return redis.call('smembers', 's').set.m
redis.setresp(3) return redis.call('lolwut').verbatim_string.format
local pieces = {'7', 'return '} return load(function() return table.remove(pieces) end)()
local count = 0 for _ in pairs(math) do count = count + 1 end return count > 20
collectgarbage('stop') return math.random(5, 5) + math.random(1)
return pcall(math.random, 2, 1)
#!python\nreturn 1
#!lua colour=red\nreturn 1
#!lua flags=slow\nreturn 1
#!lua "open\nreturn 1
#!lua
"""

SCRIPTING = r"""
SCRIPT FLUSH NOW
SCRIPT DEBUG NO
SCRIPT DEBUG MAYBE
SCRIPT LOAD "return 1"
EVALSHA_RO e0e1f9fabfc9d4800c877a703b823ac0578ff8db 0
FUNCTION FLUSH NOW
FUNCTION RESTORE payload MERGE
FUNCTION RESTORE payload
FUNCTION LIST WITHCOLOUR
FUNCTION LIST LIBRARYNAME
FUNCTION LOAD "#!python name=a\n"
FUNCTION LOAD "#!lua name=a name=b\n"
FUNCTION LOAD "#!lua colour=red\n"
FUNCTION LOAD "#!lua name=a\nredis.register_function('f g', function() end)"
FUNCTION LOAD "#!lua name=a\nfor i = 1, 2 do redis.register_function('f', function() end) end"
"""

TRACKING = """
CLIENT TRACKINGINFO
CLIENT GETREDIR
CLIENT CACHING YES
CLIENT TRACKING MAYBE
CLIENT TRACKING ON LOUDLY
CLIENT TRACKING ON REDIRECT 999999
CLIENT TRACKING ON PREFIX a
CLIENT TRACKING ON BCAST OPTIN
CLIENT TRACKING ON OPTIN OPTOUT
CLIENT TRACKING ON BCAST PREFIX a PREFIX ab
CLIENT TRACKING ON BCAST PREFIX a NOLOOP
CLIENT TRACKINGINFO
CLIENT GETREDIR
CLIENT TRACKING ON
CLIENT TRACKING OFF
CLIENT TRACKING ON OPTIN
CLIENT TRACKING ON OPTOUT
CLIENT CACHING NO
CLIENT CACHING YES
CLIENT TRACKINGINFO
CLIENT TRACKING OFF
CLIENT TRACKINGINFO
"""

ADMINISTRATION = """
CLIENT SETINFO COLOUR red
CLIENT SETINFO LIB-NAME "a b"
CLIENT NO-TOUCH ON
CLIENT NO-TOUCH MAYBE
CLIENT LIST TYPE slave
CLIENT LIST TYPE friend
CLIENT KILL MAXAGE 0
CLIENT KILL MAXAGE soon
CLIENT KILL MAXAGE 100000
CLIENT KILL ADDR 127.0.0.1:1
CLIENT KILL LADDR 127.0.0.1:1
CLIENT KILL 127.0.0.1:1
COMMAND INFO nothing
COMMAND LIST FILTERBY ACLCAT nothing
COMMAND GETKEYSANDFLAGS LMOVE a b LEFT LEFT
CONFIG SET maxmemory lots
CONFIG SET maxmemory-eviction-tenacity 101
CONFIG SET save 1
RESTORE k 0 payload IDLETIME -1
RESTORE k 0 payload FREQ 256
REPLCONF rdb-filter-only keys
"""


def lines_of(text):
    return [line.replace(r"\n", "\n") for line in text.strip().splitlines()]


GROUPS = {
    "scripts": [["EVAL", script, 0] for script in lines_of(SCRIPTS)],
    "scripting": [shlex.split(line) for line in lines_of(SCRIPTING)],
    "tracking": [shlex.split(line) for line in lines_of(TRACKING)],
    "administration": [shlex.split(line) for line in lines_of(ADMINISTRATION)],
}


@pytest.mark.parametrize("protocol", [2, 3])
@pytest.mark.parametrize("group", GROUPS)
def test_replies_agree(start, group, protocol):
    ours, theirs = start().connect(protocol), start(peer="redis").connect(protocol)
    for words in GROUPS[group]:
        assert ours(*words) == theirs(*words), words
