"""The doors that are another process: the command line, REST, the proxy and MCP."""

import json
import os
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.doors.library import Door
from benchmarks.run import CHAT
from benchmarks.serving import HEADERS, HOST, galpi_server, model_server


class Remote(Door):
    in_process = False

    @property
    def _policy(self):
        return "--policy", self.policy, "--budget", str(self.site.talk.budget)

    async def warm(self, user):
        pass


class CommandLine(Remote):
    """Each call starts Python."""

    async def open(self, stack):
        self._model = (
            "--model",
            "openai:fast",
            "--base-url",
            stack.enter_context(model_server(self.site.talk)),
        )

    def turn(self, user, question, answer):
        self._run(user, "chat", CHAT, *self._model, *self._policy, typed=" ".join(question.split()))

    def context(self, user, question):
        self._run(user, "context", "--conversation", CHAT, *self._policy, "--json", "--", question)

    def messages(self, user, limit):
        self._run(user, "show", CHAT, "--limit", str(limit), "--json")

    def list(self, user):
        self._run(user, "list", "--json")

    def search(self, user, query):
        self._run(user, "search", "--json", "--", query)

    def facts(self, user):
        self._run(user, "facts", "--json")

    def undo(self, user):
        self._run(user, "chat", CHAT, *self._model, typed="/undo")

    def export(self, user):
        self._run(user, "export", "--format", "json")

    def import_(self, user, path):
        self._run(user, "import", path, "--json")

    def erase(self, user):
        self._run(user, "erase", "--conversation", CHAT, "--yes", "--json")

    def _run(self, user, command, *arguments, typed=""):
        line = [sys.executable, "-m", "galpi", command, "--store", self.site.location, "--user", user]
        environment = os.environ | {"OPENAI_API_KEY": "none"}
        done = subprocess.run([*line, *arguments], input=typed.encode(), capture_output=True, env=environment)
        assert done.returncode == 0, done.stderr.decode()


class Http(Remote):
    async def open(self, stack, *arguments):
        port, _ = stack.enter_context(galpi_server(self.site.location, *self._policy, *arguments))
        self._connection = stack.enter_context(closing(HTTPConnection(HOST, port)))

    async def warm(self, user):
        self._chat("POST", user, "/context", {"question": next(self.site.exchanges)[0]})

    def _chat(self, method, user, path, body=None):
        self._send(method, f"/v1/users/{user}/conversations/{CHAT}{path}", body)

    def _send(self, method, path, body=None, **headers):
        payload = json.dumps(body).encode() if isinstance(body, dict) else body
        self._connection.request(method, path, payload, HEADERS | headers)
        response = self._connection.getresponse()
        text = response.read()
        assert response.status < 300, text


class Rest(Http):
    def turn(self, user, question, answer):
        """Two requests, between which the caller would ask its model."""
        self.context(user, question)
        self._chat("POST", user, "/turns", {"question": question, "answer": answer})

    def context(self, user, question):
        self._chat("POST", user, "/context", {"question": question})

    def add(self, user, messages):
        self._chat("POST", user, "/messages", {"messages": messages})

    def messages(self, user, limit):
        self._chat("GET", user, f"/messages?limit={limit}")

    def list(self, user):
        self._send("GET", f"/v1/users/{user}/conversations")

    def search(self, user, query):
        self._send("GET", f"/v1/users/{user}/search?{urlencode({'query': query})}")

    def facts(self, user):
        self._send("GET", f"/v1/users/{user}/facts")

    def edit(self, user, id, text):
        self._chat("PATCH", user, f"/messages/{id}", {"text": text})

    def delete(self, user, id):
        self._chat("DELETE", user, f"/messages/{id}")

    def undo(self, user):
        self._chat("POST", user, "/undo")

    def fork(self, user, id):
        self._chat("POST", user, "/forks", {"id": id})

    def export(self, user):
        self._send("GET", f"/v1/users/{user}/export")

    def import_(self, user, path):
        self._send("POST", f"/v1/users/{user}/import?name=chat.jsonl", Path(path).read_bytes())

    def erase(self, user):
        self._chat("DELETE", user, "")


class Proxy(Http):
    async def open(self, stack):
        await super().open(stack, "--upstream", stack.enter_context(model_server(self.site.talk)))

    def turn(self, user, question, answer):
        messages = [{"role": "user", "content": question}]
        body = {"model": "fast", "user": user, "stream": True, "messages": messages, "answer": answer}
        self._send("POST", "/v1/chat/completions", body, **{"X-Conversation-Id": CHAT})


class Mcp(Remote):
    """Its server belongs to one user, so every call is the first user's."""

    async def open(self, stack):
        from mcp import Client, StdioServerParameters

        arguments = ["-m", "galpi", "mcp", "--store", self.site.location, "--user", self.site.users[0]]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        self._client = await stack.enter_async_context(Client(server))
        await self.search(None, next(self.site.exchanges)[0])

    async def search(self, user, query):
        assert not (await self._client.call_tool("search", {"query": query})).is_error

    async def facts(self, user):
        assert not (await self._client.call_tool("list", {})).is_error
