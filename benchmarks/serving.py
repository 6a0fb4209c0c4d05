"""`galpi serve`, and a stand-in for a model's server. Both listen on loopback."""

import asyncio
import json
import multiprocessing
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
from aiohttp import web

from tests.servers.launch import HOST, free_port, wait_until

KEY = secrets.token_hex(16)
HEADERS = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
PIECES = 20


@contextmanager
def galpi_server(location, *arguments):
    """Yields its port and its process."""
    port = free_port()
    command = [sys.executable, "-m", "galpi", "serve", "--store", location, "--port", port, *arguments]
    environment = os.environ | {"GALPI_API_KEY": KEY, "GALPI_UPSTREAM_KEY": "none"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([*map(str, command)], env=environment, **quiet) as process:
        try:
            wait_until(lambda: _listens(port))
            yield port, process
        finally:
            process.terminate()


@contextmanager
def model_server(talk):
    """Yields its base URL. It streams the request's own `answer` field, or else one from `talk`.

    The model "slow" spreads the answer over a second, and any other sends it at once.
    """
    port = free_port()
    process = multiprocessing.get_context("spawn").Process(target=_serve_model, args=[port, talk])
    process.start()
    try:
        wait_until(lambda: _listens(port))
        yield f"http://{HOST}:{port}/v1"
    finally:
        process.kill()
        process.join()


def _serve_model(port, talk):
    exchanges = talk.exchanges("model")

    async def complete(request):
        began, body = time.monotonic(), await request.json()
        answer = body.get("answer") or next(exchanges)[1]
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for n in range(1, PIECES + 1):
            if body["model"] == "slow":
                await asyncio.sleep(began + n / PIECES - time.monotonic())
            piece = answer[len(answer) * (n - 1) // PIECES : len(answer) * n // PIECES]
            await response.write(_event({"content": piece}))
        await response.write(_event({}, "stop") + b"data: [DONE]\n\n")
        return response

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    web.run_app(app, host=HOST, port=port, print=None, backlog=1024)


def _event(delta, reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": reason}
    return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
