"""Each of our commands is described as Redis describes it."""


def describe(info):
    name, arity, flags, first, last, step, categories, _, specs, subcommands = info
    uses = [sorted(spec[b"flags"]) for spec in specs]
    yield name, (arity, sorted(flags), first, last, step, sorted(categories), uses)
    for subcommand in subcommands:
        yield from describe(subcommand)


def table(server):
    return dict(row for info in server.connect(3)("COMMAND") for row in describe(info))


def test_rows_agree_with_redis(start):
    ours, theirs = table(start()), table(start("redis"))
    shared = ours.keys() & theirs.keys()
    assert len(shared) > 50
    assert {n: (ours[n], theirs[n]) for n in shared if ours[n] != theirs[n]} == {}
