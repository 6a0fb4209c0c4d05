"""Real source code, for a tool to return: Python's own library."""

import sysconfig
from itertools import cycle
from pathlib import Path

LEFT_OUT = {"site-packages", "dist-packages", "test", "tests", "encodings", "pydoc_data"}


def source_files(size):
    """An endless iterator of texts of `size` characters. About 10 MB pass before one repeats."""
    root = Path(sysconfig.get_path("stdlib"))
    paths = [path for path in sorted(root.rglob("*.py")) if LEFT_OUT.isdisjoint(path.relative_to(root).parts)]
    held = ""
    for path in cycle(paths):
        held += path.read_text("utf-8", errors="replace")
        while len(held) >= size:
            yield held[:size]
            held = held[size:]
