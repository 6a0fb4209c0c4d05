"""SQLite's steady state. A WAL that still grows takes twice as long to sync as one that is being reused."""

from pathlib import Path

MOST_TURNS = 3_000


def until_wrapped(location):
    """Yields, for the caller to take a turn, until the WAL has started over. Other stores have none."""
    first = b""
    for _ in range(MOST_TURNS):
        yield
        if (now := _salt(location)) is None or (first and now != first):
            return
        first = now
    raise RuntimeError(f"The WAL of {location} did not start over in {MOST_TURNS} turns.")


def _salt(location):
    """Of the WAL's header. It changes whenever the WAL starts over."""
    if not (path := Path(f"{location}-wal")).exists():
        return None
    with path.open("rb") as file:
        return file.read(24)[16:]
