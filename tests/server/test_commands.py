"""`galpi serve` and `galpi mcp`, as processes."""

import asyncio
import os
import re
import socket
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import psutil
import pytest
from mcp import Client, StdioServerParameters

from tests.serving import KEY, bearer, scrape

GALPI = [sys.executable, "-m", "galpi"]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def running(db, *arguments, workers=1, **environment):
    """Yields the process, its URL and the file of its output."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command, log = [*GALPI, "serve", "--store", db, "--port", str(port), *arguments], db.with_name("log")
    with log.open("w") as out:
        process = subprocess.Popen(
            [*command, "--workers", str(workers)], env=os.environ | environment, stdout=out, stderr=out
        )
    try:
        eventually(lambda: process.poll() is not None or _is_up(log.read_text(), workers))
        assert process.poll() is None, log.read_text()
        yield process, f"http://127.0.0.1:{port}", log
    finally:
        process.terminate()
        process.wait(60)


def _is_up(log, workers):
    return log.count("startup complete") == workers and "running on" in log


def test_the_first_start_makes_a_key_and_later_ones_keep_it(db, tmp_path):
    home = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path / "config")}
    with running(db, **home) as (process, url, log):
        [key] = re.findall(r"Made an API key: (\S+)", log.read_text())
        listening = [
            c.laddr.ip for c in psutil.Process(process.pid).net_connections() if c.status == "LISTEN"
        ]
        assert listening == ["127.0.0.1"]
    assert stat.S_IMODE(next(tmp_path.rglob("api-key")).stat().st_mode) == 0o600
    with running(db, **home) as (_, url, log):
        assert httpx.get(url + "/v1/users/a/search?query=private", headers=bearer(key)).is_success
        assert httpx.get(url + "/v1/users").status_code == 401
    assert key not in log.read_text() and "private" not in log.read_text()


def test_workers_share_conversations_tokens_and_metrics(db, provider, chat):
    arguments = ("--upstream", provider.url, "--budget", "300")
    provider.default = lambda request: "Noted. " * 20
    with (
        running(
            db, *arguments, workers=2, GALPI_API_KEY=KEY, GALPI_UPSTREAM_KEY="theirs", TMPDIR=str(db.parent)
        ) as (_, url, _),
        httpx.Client(base_url=url, headers=bearer(KEY) | {"Connection": "close"}, timeout=60) as http,
    ):
        token = http.post("/v1/tokens", json={"user": "jimin"}).json()["token"]

        def ask(n):
            body = {"model": "m", "messages": [{"role": "user", "content": f"Question {n}?"}]}
            response = http.post(
                "/v1/chat/completions", json=body, headers=bearer(token) | {"X-Conversation-Id": "c"}
            )
            return int(response.headers["X-Context-Tokens"])

        with ThreadPoolExecutor(8) as pool:
            sent = sum(pool.map(ask, range(40)))
        for metrics in [scrape(http) for _ in range(6)]:
            assert (
                metrics["galpi_turn_seconds_count", "answered"]
                == metrics["galpi_lease_wait_seconds_count",]
                == 40
            )
            assert metrics["galpi_tokens_sent_total",] == sent
            assert (
                metrics["galpi_tokens_saved_total",] == sum(u.unabridged - u.tokens for u in chat.usage()) > 0
            )
        eventually(lambda: scrape(http)["galpi_background_lag_seconds_count", "summary"])
    assert [message.role for message in chat.messages()] == ["user", "assistant"] * 40
    assert provider.headers[0]["Authorization"] == "Bearer theirs"
    assert not list(db.parent.glob("galpi-metrics-*"))


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--upstream", "localhost:11434"], "base URL"),
        (["--workers", "2", "--store", ":memory:"], "cannot share"),
    ],
)
def test_a_mistake_is_one_clear_line(tmp_path, arguments, named):
    environment = os.environ | {"GALPI_API_KEY": KEY}
    ran = subprocess.run(
        [*GALPI, "serve", *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert ran.returncode == 1 and named in ran.stderr and len(ran.stderr.splitlines()) == 1


def test_the_mcp_client_uses_every_tool_for_one_user(db, memory, chat):
    chat.add([("user", "주문 번호는 7731이에요."), ("assistant", "확인했습니다.")])
    memory.conversation("c", user="other").add("주문 번호는 9999예요.")
    others = memory.user("other").remember("Drinks green tea.")
    command = [*GALPI[1:], "mcp", "--store", str(db), "--user", "jimin"]

    async def session():
        async with Client(
            StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
        ) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                assert not result.is_error, result.content
                return result.structured_content

            assert {tool.name for tool in (await client.list_tools()).tools} == {
                "search",
                "search_memory",
                "read_memory",
                "remember",
                "forget",
                "list",
            }
            found = str(await call("search", query="주문 번호"))
            assert "7731" in found and "9999" not in found
            hit = (await call("search_memory", query="주문 번호"))["result"]
            assert "7731" in hit and "9999" not in hit
            assert "7731" in (await call("read_memory", id=hit.split("[")[1].split("]")[0]))["result"]
            fact = await call("remember", text="Drinks barley tea.")
            assert (await call("search", query="Which tea?"))["facts"] == [fact]
            assert fact in (await call("list"))["facts"]
            await call("forget", fact_id=fact["id"])
            assert fact not in (await call("list"))["facts"]
            refused = await client.call_tool("forget", {"fact_id": others.id})
            assert refused.is_error and "no fact" in refused.content[0].text

            await call("remember", text="Orders 7731 bags of tea.")
            memory.user("jimin").consent(False)
            for name, arguments in [("search", {"query": "7731"}), ("list", {})]:
                refused = await client.call_tool(name, arguments)
                assert refused.is_error and "has refused" in refused.content[0].text
            for query in ("주문 번호", "bags of tea"):
                assert "7731" not in (await call("search_memory", query=query))["result"]

    asyncio.run(session())
    assert others in memory.user("other").facts()
