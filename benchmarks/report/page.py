"""A run's results as Markdown: whole, or into the marked places of a page."""

import re

from benchmarks.parts import (
    background,
    calls,
    features,
    footprint,
    importing,
    loop,
    masking,
    proxy,
    servers,
    startup,
    turn,
)
from benchmarks.report import overview

PARTS = {
    part.__name__.rpartition(".")[2]: part
    for part in (
        turn,
        loop,
        background,
        calls,
        startup,
        footprint,
        features,
        servers,
        proxy,
        importing,
        masking,
    )
}


def sections(results):
    found = {"run": [_about(results)], "overview": list(overview.tables(results))}
    found |= {name: list(PARTS[name].tables(rows)) for name, rows in results["parts"].items() if rows}
    found["skipped"] = ["\n".join(f"- {note}." for note in results["skipped"]) or "Nothing."]
    return {name: "\n\n".join(blocks) for name, blocks in found.items() if blocks}


def markdown(results):
    return "\n\n".join(f"## {name.capitalize()}\n\n{text}" for name, text in sections(results).items())


def refreshed(page, results):
    """The page, with each section's text between `<!-- name -->` and `<!-- end -->`."""
    texts = sections(results)
    return re.sub(
        r"<!-- (\w+) -->\n.*?<!-- end -->",
        lambda place: f"<!-- {place[1]} -->\n\n{texts.get(place[1], 'Not measured.')}\n\n<!-- end -->",
        page,
        flags=re.DOTALL,
    )


def _about(results):
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    return (
        f"{results['machine']}; {versions}.\n"
        f"The machine was {results['busy']:.0f}% busy before the run, "
        f"which took {results['seconds'] / 60:.1f} minutes."
    )
