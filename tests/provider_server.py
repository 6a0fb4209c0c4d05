"""A loopback server that speaks the three providers' protocols and enforces their rules."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests import provider_rules


class Provider(ThreadingHTTPServer):
    """Gives `answers` in order, then asks `default`. `requests` and `headers` hold what it was sent.

    An answer is text, an HTTP status to fail with, or a dict with any of `content`, `calls` (pairs of
    name and arguments), `thinking`, `cut` (stop at the length limit) and `drop` (break off the stream).
    In Chat, `message` has more fields for the answer, and `deltas` is what to stream before its calls.
    """

    daemon_threads = True

    def __init__(self, default=lambda request: "Noted."):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = self.root + "/v1"
        self.answers, self.requests, self.headers, self.default = [], [], [], default
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.send(
            200,
            {"object": "list", "data": [{"id": "m", "object": "model", "created": 0, "owned_by": "test"}]},
        )

    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.requests.append(request)
        server.headers.append(self.headers)
        if self.path.endswith("/embeddings"):
            return self.send(200, embeddings_response(request))
        check, whole, events = ROUTES[self.path.partition("?")[0]]
        try:
            check(request)
        except AssertionError as error:
            return self.send(400, {"error": {"type": "invalid_request_error", "message": str(error)}})
        answer = server.answers.pop(0) if server.answers else server.default(request)
        if isinstance(answer, int):
            return self.send(answer, {"error": {"type": "api_error", "message": "It failed."}})
        answer = {"content": answer} if isinstance(answer, str) else answer
        response = whole(answer, len(server.requests))
        if not request.get("stream"):
            return self.send(200, response)
        stream = list(
            chat_events(response, answer.get("deltas")) if events is chat_events else events(response)
        )
        if answer.get("drop"):
            stream = stream[:3]
        text = "".join(
            (f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in stream
        )
        return self.send(200, text + "data: [DONE]\n\n" * (events is chat_events and not answer.get("drop")))

    def send(self, status, body):
        self.send_response(status)
        self.send_header("content-type", "text/event-stream" if isinstance(body, str) else "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())


def embeddings_response(request):
    """Last first, and as Gemini does with no `index` where it is 0. A vector tells its text's length."""
    data = [
        {"object": "embedding", "embedding": [1.0, len(text)]} | ({"index": index} if index else {})
        for index, text in enumerate(request["input"])
    ]
    return {"object": "list", "model": request["model"], "data": data[::-1]}


def words(text):
    return re.findall(r"\S+\s*|\s+", text or "")


def numbered_calls(answer, number):
    return [
        (f"call_{number}_{n}", name, arguments) for n, (name, arguments) in enumerate(answer.get("calls", ()))
    ]


def chat_response(answer, number):
    message = {"role": "assistant", "content": answer.get("content")} | answer.get("message", {})
    for id, name, arguments in numbered_calls(answer, number):
        function = {"name": name, "arguments": json.dumps(arguments)}
        message.setdefault("tool_calls", []).append({"id": id, "type": "function", "function": function})
    reason = "length" if answer.get("cut") else "tool_calls" if answer.get("calls") else "stop"
    return {
        **{"id": f"chatcmpl-{number}", "object": "chat.completion", "created": 0, "model": "m"},
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


def chat_events(response, deltas=None):
    def chunk(delta, reason=None):
        choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
        return response | {"object": "chat.completion.chunk", "choices": choices, "usage": None}

    choice = response["choices"][0]
    yield chunk({"role": "assistant", "content": ""})
    if deltas is None:
        others = {k: v for k, v in choice["message"].items() if k not in ("role", "content", "tool_calls")}
        deltas = [others] if others else []
        deltas += [{"content": word} for word in words(choice["message"]["content"])]
    yield from map(chunk, deltas)
    for index, call in enumerate(choice["message"].get("tool_calls", ())):
        yield chunk(
            {"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]}
        )
        for piece in words(call["function"]["arguments"]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, choice["finish_reason"])


def anthropic_response(answer, number):
    blocks = (
        [{"type": "thinking", "thinking": answer["thinking"], "signature": "sig"}]
        if "thinking" in answer
        else []
    )
    blocks += [{"type": "text", "text": answer["content"]}] if answer.get("content") else []
    blocks += [
        {"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in numbered_calls(answer, number)
    ]
    return {
        **{"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "m", "content": blocks},
        "stop_reason": "max_tokens"
        if answer.get("cut")
        else "tool_use"
        if answer.get("calls")
        else "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def anthropic_events(response):
    yield {"type": "message_start", "message": response | {"content": [], "stop_reason": None}}
    for index, block in enumerate(response["content"]):
        start, deltas = block, []
        if block["type"] == "text":
            start, deltas = (
                block | {"text": ""},
                [{"type": "text_delta", "text": w} for w in words(block["text"])],
            )
        elif block["type"] == "tool_use":
            pieces = words(json.dumps(block["input"]))
            start, deltas = (
                block | {"input": {}},
                [{"type": "input_json_delta", "partial_json": p} for p in pieces],
            )
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": response["stop_reason"]},
        "usage": {"output_tokens": 1},
    }
    yield {"type": "message_stop"}


def responses_response(answer, number):
    output = []
    if "thinking" in answer:
        output.append(
            {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": "sealed"}
        )
    if answer.get("content"):
        content = [{"type": "output_text", "text": answer["content"], "annotations": []}]
        output.append(
            {
                "type": "message",
                "id": f"msg_{number}",
                "role": "assistant",
                "status": "completed",
                "content": content,
            }
        )
    for id, name, arguments in numbered_calls(answer, number):
        output.append(
            {
                "type": "function_call",
                "id": f"fc_{id}",
                "status": "completed",
                "call_id": id,
                "name": name,
                "arguments": json.dumps(arguments),
            }
        )
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 0,
        "model": "m",
        "status": "completed",
        "output": output,
    }


def responses_events(response):
    yield {"type": "response.created", "response": response | {"output": [], "status": "in_progress"}}
    for index, item in enumerate(response["output"]):
        yield {"type": "response.output_item.added", "output_index": index, "item": item}
        for word in words(item["content"][0]["text"]) if item["type"] == "message" else ():
            yield {
                "type": "response.output_text.delta",
                "item_id": item["id"],
                "output_index": index,
                "content_index": 0,
                "delta": word,
            }
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}


ROUTES = {
    "/v1/chat/completions": (provider_rules.check_chat, chat_response, chat_events),
    "/v1/messages": (provider_rules.check_anthropic, anthropic_response, anthropic_events),
    "/v1/responses": (provider_rules.check_responses, responses_response, responses_events),
}
