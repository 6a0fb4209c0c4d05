"""A turn on each database server, beside the peers that use the same server; and what it sends and stores."""

from contextlib import ExitStack
from itertools import islice

from benchmarks.doors.site import STORES
from benchmarks.race import ours
from benchmarks.race.rounds import Contender, Lane, MissingPeer, race
from benchmarks.report.tables import number, pivot, table, timing
from benchmarks.run import CHAT
from galpi import Memory
from tests.servers.launch import MissingServer, Servers
from tests.servers.relay import Relay

KINDS = ("postgres", "redis", "mongodb")
OURS, PEERS = ("galpi window", "galpi default", "empty commit"), ("LangChain", "Agents SDK", "LangGraph")
SIZE, ROUNDS = 1_000, 16
SIZING_USERS, SIZING_TURNS = 2, 50


def measure(run):
    for kind in filter(KINDS.__contains__, run.options.stores):
        for talk in run.main_talks:
            try:
                with Servers() as servers:
                    yield {"store": kind, "input": talk.name} | _traffic(run, kind, servers[kind], talk)
                    yield from ({"store": kind} | row for row in _race(run, kind, servers[kind].url, talk))
            except MissingServer as error:
                run.skip(kind, error)


def _race(run, kind, url, talk):
    with ExitStack() as stack:
        lanes = []
        for name in (*OURS, *PEERS):
            if (name, kind) == ("LangGraph", "redis"):
                run.skip("LangGraph on redis", "its saver needs modules that a plain Redis lacks")
                continue
            contender = stack.enter_context(
                Contender(name, url, talk, run.options.peers if name in PEERS else None)
            )
            lane = Lane(contender, talk, SIZE)
            try:
                lane.renew_for(1)
            except MissingPeer as error:
                run.skip(f"{name} on {kind}", f"{error}; see --peers")
            else:
                lanes.append(lane)
        return race(lanes, talk, run.scaled(ROUNDS))


def _traffic(run, kind, server, talk):
    """Means for a turn, with its background work."""
    exchanges, users, text = talk.exchanges("traffic"), run.scaled(SIZING_USERS), 0
    with Relay(server) as relay, Memory(relay.url, budget=talk.budget) as memory:
        relay.round_trips = relay.bytes = 0
        for user in range(users):
            for question, answer in islice(exchanges, SIZING_TURNS):
                ours.turn(memory.conversation(CHAT, user=f"user{user}"), question, answer)
                text += len((question + answer).encode())
        memory.flush()
        totals = {"round_trips": relay.round_trips, "text_bytes": text, "wire_bytes": relay.bytes}
    totals["stored_bytes"] = _stored_bytes(kind, server)
    return {key: total / users / SIZING_TURNS for key, total in totals.items()}


def _stored_bytes(kind, server):
    """With indexes, but without receipts and claims, which expire."""
    if kind == "postgres":
        relations = "unnest('{galpi_partitions,galpi_entries,galpi_documents}'::regclass[]) AS t"
        return int(server.run(f"SELECT sum(pg_total_relation_size(t)) FROM {relations}")[0][0])
    with server.client() as client:
        if kind == "redis":
            return sum(
                client.memory_usage(key, 0) or 0 for key in client.scan_iter() if b"receipt" not in key
            )
        client.galpi.galpi_records.delete_many({"applied": {"$exists": True}})
        client.admin.command("fsync")
        stats = client.galpi.command("collStats", "galpi_records")
        return stats["size"] + stats["totalIndexSize"]  # the records before compression


def tables(rows):
    def place(row):
        return f"{STORES[row['store']]}, {row['input']}"

    timed = [row for row in rows if "system" in row]
    yield pivot(
        "ms a turn",
        timed,
        lambda row: f"{place(row)}, {row['size']:,} messages",
        lambda row: row["system"],
        timing,
    )
    keys = "round_trips", "text_bytes", "stored_bytes", "wire_bytes"
    yield table(
        ["a turn", "round trips", "bytes of text", "bytes stored", "bytes on the wire"],
        [[place(row), *(number(row[key]) for key in keys)] for row in rows if row not in timed],
    )
