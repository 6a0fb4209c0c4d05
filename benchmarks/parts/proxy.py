"""What the proxy adds to the first token, and its throughput and memory under load."""

import asyncio
import json
import time
from collections import defaultdict
from itertools import islice

import aiohttp

from benchmarks.inputs.talk import as_messages
from benchmarks.report.tables import number, pivot, table, timing
from benchmarks.run import CHAT
from benchmarks.serving import HEADERS, HOST, galpi_server, model_server
from benchmarks.timing import summary
from galpi import Memory

EARLIER_TURNS, SAMPLES = 20, 40
CLIENTS, TURNS = 100, 10
TURNS_A_USER = 5  # a client then becomes a new user, so that the requests themselves do not grow
CACHE_MIB = 8  # the load fills it early, so that the memory can be seen to level off


def measure(run):
    talk, path = run.talks[0], str(run.new_path())
    with (
        model_server(talk) as direct,
        galpi_server(path, "--upstream", direct, "--cache-mib", CACHE_MIB, "--budget", talk.budget) as (
            port,
            process,
        ),
    ):
        return asyncio.run(_rows(run, talk, direct, f"http://{HOST}:{port}/v1", process, path))


async def _rows(run, talk, direct, proxy, process, path):
    headers = HEADERS | {"X-Conversation-Id": CHAT}
    async with aiohttp.ClientSession(headers=headers, connector=aiohttp.TCPConnector(limit=0)) as http:
        rows = [row async for row in _first_tokens(run, http, talk, {"direct": direct, "proxy": proxy})]
        clients, turns = run.scaled(CLIENTS, 2), run.scaled(TURNS)
        plain, _ = await _load(http, direct, talk, clients, min(turns, 2))
        running, sizes = asyncio.create_task(_load(http, proxy, talk, clients, turns)), []
        while not running.done():
            await asyncio.wait([running], timeout=0.25)
            sizes.append(process.memory_info().rss / 2**20)
    rate, histories = running.result()
    with Memory(path) as memory:
        for user, history in histories.items():
            stored = memory.conversation(CHAT, user=user).messages()
            assert [m.role for m in stored] == [m["role"] for m in history], (
                "The proxy lost or doubled a turn."
            )
    levels = [sizes[max(0, len(sizes) * quarter // 4 - 1)] for quarter in (1, 2, 3, 4)]
    return [
        *rows,
        {"turns": clients * turns, "direct_rate": plain, "proxy_rate": rate, "resident_mib": levels},
    ]


async def _first_tokens(run, http, talk, urls):
    for sends, resend in (("only the new message", False), ("its whole history", True)):
        exchanges, history, seconds = talk.exchanges(sends), [], {way: [] for way in urls}
        for _ in range((earlier := run.scaled(EARLIER_TURNS)) + run.scaled(SAMPLES)):
            exchange = next(exchanges)
            for way, url in urls.items():
                seconds[way].append(await _ask(http, url, sends, "fast", history if resend else [], exchange))
            history += as_messages([exchange])
        for way, taken in seconds.items():
            yield {"sends": sends, "way": way} | summary(taken[earlier:])


async def _load(http, url, talk, clients, turns):
    """Turns a second, and what each user holds at the end."""
    histories = defaultdict(list)

    async def client(number):
        for n, exchange in enumerate(islice(talk.exchanges(f"client {number}"), turns)):
            user = f"{number}-{n // TURNS_A_USER}"
            await _ask(http, url, user, "slow", histories[user], exchange)
            histories[user] += as_messages([exchange])

    began = time.perf_counter()
    await asyncio.gather(*map(client, range(clients)))
    return clients * turns / (time.perf_counter() - began), histories


async def _ask(http, url, user, model, history, exchange):
    """The seconds to the first piece of a streamed answer."""
    question, answer = exchange
    messages = [*history, {"role": "user", "content": question}]
    body = json.dumps({"model": model, "user": user, "stream": True, "messages": messages, "answer": answer})
    began = time.perf_counter()
    async with http.post(url + "/chat/completions", data=body) as response:
        response.raise_for_status()
        await response.content.readany()
        first = time.perf_counter() - began
        await response.read()
    return first


def tables(rows):
    *first, load = rows
    yield pivot(
        "ms to the first token, when the client sends",
        first,
        lambda r: r["sends"],
        lambda r: r["way"],
        timing,
    )
    rates = [number(load[key]) for key in ("direct_rate", "proxy_rate")]
    yield table(
        ["turns under load", "direct, a second", "proxy, a second", "resident MiB after each quarter"],
        [[f"{load['turns']:,}", *rates, ", ".join(map(number, load["resident_mib"]))]],
    )
