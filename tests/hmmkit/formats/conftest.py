import pytest


@pytest.fixture
def random_names(rng):
    """Makes distinct names out of everything that HTK's syntax gives a meaning."""
    pieces = [*"ab1 .*/?\\\"'<>~:#-,\t\né歌\u00a0\udce9", "///", ".lab", "*/", "303", "e5", "->", "#!MLF!#"]

    def make(count):
        names = ("".join(rng.choice(pieces, rng.integers(1, 5))) for _ in range(count))
        return list(dict.fromkeys(names))

    return make


@pytest.fixture
def damaged(rng):
    """Yields copies of some bytes with a stretch changed, dropped or inserted."""
    insertions = [
        b"",
        b"\xff",
        b"\0",
        b"\n",
        b'"',
        b"\\",
        b"-",
        b" ",
        b"99999999",
        b"9" * 5000,
        b"nan",
        b"e99",
    ]

    def make(good, count):
        for _ in range(count):
            at = rng.integers(len(good))
            new = rng.bytes(1) if rng.random() < 0.4 else insertions[rng.integers(len(insertions))]
            yield good[:at] + new + good[at + rng.choice([0, 1, 1, 9, 60]) :]

    return make
