"""Every feature, by interface, store, input and size."""

import asyncio
from importlib import import_module
from itertools import product

from benchmarks.doors.features import Trial
from benchmarks.doors.site import STORES, site_with
from benchmarks.report.tables import distinct, pivot, timing, where
from benchmarks.run import say
from tests.servers.launch import MissingServer

DOORS = {
    "sync": ("library", "Sync", "sync"),
    "async": ("library", "Async", "async"),
    "cli": ("remote", "CommandLine", "command line"),
    "rest": ("remote", "Rest", "REST"),
    "proxy": ("remote", "Proxy", "proxy"),
    "mcp": ("remote", "Mcp", "MCP"),
    "middleware": ("adapters", "Middleware", "LangChain agent"),
    "chain": ("adapters", "ChainHistory", "LangChain history"),
    "session": ("adapters", "Session", "Agents SDK"),
    "pydantic-ai": ("adapters", "PydanticAi", "Pydantic AI"),
    "saver": ("adapters", "Saver", "GalpiSaver"),
    "items": ("adapters", "ItemStore", "GalpiStore"),
}
LABELS = {
    "turn": "turn, default",
    "window": "turn, window",
    "messages": "newest 20 messages",
    "greeting": "context with no question",
    "notes": "context with notes, in a new conversation",
    "events": "context with what is due",
    "dated": "search by date",
    "search_tool": "the tool `search_memory`",
    "remember_tool": "the tool `remember`",
    "trace": "`Trace.messages`",
}
CROSSING = 200  # messages, where every door and every store is timed
CROWD = "crowd"  # stands for a size


def measure(run):
    for door, store, talk, size in _cells(run):
        module, name, _ = DOORS[door]
        kind = getattr(import_module(f"benchmarks.doors.{module}"), name)
        if store == "memory" and not kind.in_process:
            run.skip(f"{door} on :memory:", "another process cannot reach the benchmark's store")
            continue
        say(f"  {door}, {store}, {talk.name}, {size}")
        template, users = run.crowd() if size == CROWD else run.histories(talk, size)
        try:
            with site_with(run, store, template, talk, users[talk] if size == CROWD else users) as site:
                found = asyncio.run(
                    _timings(Trial(run, site, kind, cold=size == CROWD), run.options.features)
                )
        except MissingServer as error:
            run.skip(store, error)
            continue
        scale = f"{run.options.users:,} users" if size == CROWD else f"{size:,}"
        cell = {"door": door, "store": store, "input": talk.name, "size": size, "scale": scale}
        yield from (cell | {"feature": feature} | taken for feature, taken in found)


async def _timings(trial, features):
    return [found async for found in trial.timings(features)]


def _cells(run):
    """The full product, or three lines through it that cross at the first door and store."""
    options, talks = run.options, run.main_talks
    doors, stores = options.doors, options.stores
    middle = [min(CROSSING, max(options.sizes))]
    sizes = sorted({*middle, *options.sizes})
    if options.users:
        sizes.append(CROWD)
    if options.full:
        return product(doors, stores, talks, sizes)
    return dict.fromkeys(
        [
            *product(doors[:1], stores[:1], talks, sizes),
            *product(doors, stores[:1], talks, middle),
            *product(doors[:1], stores, talks, middle),
        ]
    )


def lines_through(rows, axis):
    """The groups of rows that differ in `axis` alone."""
    fixed = [key for key in ("door", "store", "input", "scale") if key != axis]
    places = dict.fromkeys(tuple(row[key] for key in fixed) for row in rows)
    groups = [where(rows, **dict(zip(fixed, place, strict=True))) for place in places]
    return [group for group in groups if len(distinct(group, axis)) > 1]


def label(row, key):
    value = row[key]
    names = {"door": DOORS.get(value, "  ")[-1], "store": STORES.get(value), "feature": LABELS.get(value)}
    return names.get(key) or value


def tables(rows):
    shown = []
    for axis in ("scale", "store", "door"):
        for group in lines_through(rows, axis):
            if any(row not in shown for row in group):
                shown += group
                yield from _tables(group, axis)
    for door in distinct(rest := [row for row in rows if row not in shown], "door"):
        yield from _tables(where(rest, door=door), "store")


def _tables(rows, axis):
    fixed = [label(rows[0], key) for key in ("door", "store", "input", "scale") if key != axis]
    corner = "ms: " + ", ".join(fixed) + " messages" * (axis != "scale" and rows[0]["size"] != CROWD)
    adapters = [row for row in rows if axis == "door" and DOORS[row["door"]][0] == "adapters"]
    for some in filter(None, ([row for row in rows if row not in adapters], adapters)):
        order = distinct(rows, "feature")
        some.sort(key=lambda row: order.index(row["feature"]))
        yield pivot(corner, some, lambda row: label(row, "feature"), lambda row: label(row, axis), timing)
