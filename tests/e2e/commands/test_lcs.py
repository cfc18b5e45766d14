def test_forms_of_the_answer(client):
    client("MSET", "a", "ohmytext", "b", "mynewtext")
    assert client("LCS", "a", "b") == b"mytext"
    assert client("LCS", "a", "b", "LEN") == 6
    assert client("LCS", "a", "missing") == b""
    matches = [[[4, 7], [5, 8]], [[2, 3], [0, 1]]]
    assert client("LCS", "a", "b", "IDX") == [b"matches", matches, b"len", 6]
    long_only = client("LCS", "a", "b", "IDX", "MINMATCHLEN", 3, "WITHMATCHLEN")
    assert long_only == [b"matches", [[[4, 7], [5, 8], 4]], b"len", 6]


def test_too_large_a_table_is_refused(start):
    client = start(**{"proto-max-bulk-len": 2**20}).connect()
    client("MSET", "a", "x" * 511, "b", "x" * 512)
    assert client("LCS", "a", "a", "LEN") == 511
    assert "exceeds proto-max-bulk-len" in client("LCS", "a", "b", "LEN").text
