"""The few figures that a user needs, from the first input. One that the run did not measure is left out."""

from contextlib import suppress

from benchmarks.parts import background, loop, masking, startup
from benchmarks.report.tables import number, table, where


def tables(results):
    lines = []
    for line in (_waiting, _default_turn, _window_turn, _cpu, _loop, _process, _masking):
        with suppress(KeyError, IndexError):
            lines.append(line(results))
    if lines:
        yield table([f"{results['inputs'][0]}, {results['size']:,} messages", "galpi", "peers"], lines)


def _one(results, part, **wanted):
    return where(results["parts"][part], **wanted)[0]


def _turn(results, system):
    return _one(results, "turn", input=results["inputs"][0], size=results["size"], system=system)


def _ms(row):
    return f"{number(row['median_ms'])} ms"


def _waiting(results):
    ours, session, saver = (
        _ms(_turn(results, system)["before"]) for system in ("galpi default", "SQLiteSession", "SqliteSaver")
    )
    return ["The wait before the model call", ours, f"SQLiteSession {session}, LangGraph {saver}"]


def _default_turn(results):
    ours, session, saver = (
        _ms(_turn(results, system)) for system in ("galpi default", "SQLiteSession", "SqliteSaver")
    )
    return ["A whole turn, with its commit", ours, f"SQLiteSession {session}, LangGraph {saver}"]


def _window_turn(results):
    return ["A whole turn under `Policy.window()`", _ms(_turn(results, "galpi window")), ""]


def _cpu(results):
    row = _one(results, "background", input=results["inputs"][0], pace=background.PACED)
    return ["A turn's CPU time, with background work", f"{number(background.total_ms(row))} ms", ""]


def _loop(results):
    ours, theirs = (_ms(_one(results, "loop", system=system)) for system in (loop.OURS, loop.PEER))
    return [f"A turn of {loop.STEPS} tool steps over source files", ours, f"{loop.PEER} {theirs}"]


def _process(results):
    row = _one(results, "startup", command=startup.LATER_TURN.format(results["size"]))
    return ["A process that starts, takes one turn and exits", _ms(row), ""]


def _masking(results):
    prose, code = (
        number(_one(results, "masking", mask="secrets", input=name)["megabytes_a_second"])
        for name in (f"answers, {results['inputs'][0]}", masking.CODE)
    )
    return ["Masking secrets", f"{prose} MB/s of prose, {code} MB/s of code", ""]
