"""Whether a name is that of a place. training/facts/places.py builds the list."""

import gzip
import re
import unicodedata
from functools import cache
from pathlib import Path

FILE = Path(__file__).with_name("places.txt.gz")


def is_place(name: str) -> bool:
    """Whether it is a town of some size, a country or a US state, or a side of one: "North London"."""
    name = folded(name)
    return name in _names() or re.sub(r"^(?:north|south|east|west|central)(?:ern)? ", "", name) in _names()


def folded(name: str) -> str:
    """In lower case and without accents, as people type a foreign name."""
    return unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()


@cache
def _names() -> frozenset[str]:
    return frozenset(gzip.decompress(FILE.read_bytes()).decode().splitlines())
