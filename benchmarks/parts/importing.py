"""Importing a large ChatGPT export, and indexing it afterwards."""

import json
import time
from itertools import count, islice
from pathlib import Path
from uuid import UUID

import psutil

from benchmarks.inputs.talk import as_messages
from benchmarks.report.tables import number, table
from benchmarks.run import in_new_process
from galpi import Memory

MEGABYTES, TURNS_EACH = 10, 10


def measure(run):
    for talk in run.main_talks:
        _write_export(path := run.new_path(".json"), talk, MEGABYTES * run.options.effort)
        about = {"input": talk.name, "megabytes": path.stat().st_size / 1e6}
        yield from (about | row for row in in_new_process(_import, path))


def _import(path):
    with Memory(path.with_suffix(".db")) as memory:
        began = time.perf_counter()
        report = memory.user("user").import_(path, index=False)
        rows = [_stage("import", report, began)]
        memory.flush()
        return [*rows, _stage("with index, facts and summaries", report, began)]


def _stage(name, report, began):
    seconds, resident = time.perf_counter() - began, psutil.Process().memory_info().rss / 2**20
    return {"stage": name, "messages": report.messages, "seconds": seconds, "resident_mib": resident}


def _write_export(path: Path, talk, megabytes):
    exchanges, numbers = talk.exchanges("export"), count()
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            entry = _conversation(as_messages(islice(exchanges, TURNS_EACH)), numbers)
            file.write((", " if file.tell() else "[").encode() + json.dumps(entry).encode())
        file.write(b"]")


def _conversation(messages, numbers):
    mapping, last = {"root": {"id": "root", "message": None, "parent": None, "children": []}}, "root"
    for message, n in zip(messages, numbers, strict=False):
        id, at = str(UUID(int=n)), 1.7e9 + 30.25 * n
        mapping[last]["children"].append(id)
        mapping[id] = {"id": id, "message": _node(id, last, message, at), "parent": last, "children": []}
        last = id
    title = messages[0]["content"][:30]
    return {"title": title, "create_time": at, "mapping": mapping, "current_node": last, "id": "c" + last}


def _node(id, parent, message, at):
    return {
        "id": id,
        "author": {"role": message["role"], "name": None, "metadata": {}},
        "create_time": at,
        "update_time": None,
        "content": {"content_type": "text", "parts": [message["content"]]},
        "status": "finished_successfully",
        "end_turn": message["role"] == "assistant",
        "weight": 1.0,
        "metadata": {"citations": [], "message_type": None, "model_slug": "gpt-4o", "parent_id": parent},
        "recipient": "all",
        "channel": None,
    }


def tables(rows):
    yield table(
        ["a ChatGPT export", "messages", "seconds", "messages a second", "resident MiB"],
        [
            [
                f"{row['megabytes']:.0f} MB, {row['input']}: {row['stage']}",
                f"{row['messages']:,}",
                *map(number, (row["seconds"], row["messages"] / row["seconds"], row["resident_mib"])),
            ]
            for row in rows
        ],
    )
