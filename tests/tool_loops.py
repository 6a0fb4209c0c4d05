"""A coding agent's long loop, and what every request of it must hold."""

import json
from functools import cache
from itertools import pairwise, takewhile

from tests.dialogue import A, U, filler

RULE = "Never edit anything under src/legacy."
QUESTION = "Find where the totals are rounded."
STEPS = 55
READ_FILE = {
    "type": "function",
    "function": {
        "name": "read_file",
        "description": "Read a file.",
        "parameters": {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
    },
}


@cache
def read_file(path: str) -> str:
    """Read a file."""
    name = path.removesuffix(".py")
    functions = (
        f"def {name}_part_{n}(orders):\n    return sum(order.amount for order in orders) * {n}\n\n"
        for n in range(400)
    )
    return "".join(functions)[:29_000] + f"\n# end of {path}"


def path_at(step):
    return f"module{step}.py"


def arguments_at(step):
    return json.dumps({"path": path_at(step)})


def with_rule(chat, turns=30):
    chat.add([U(RULE), A("Understood.")])
    chat.add(filler(turns))


def common_start(before, after):
    return [old for old, _ in takewhile(lambda pair: pair[0] == pair[1], zip(before, after, strict=False))]


def check_requests(requests, least_repeated=0.0):
    """Each is a list of messages or items. All but the first end in the result of one more step."""
    assert len(requests) == STEPS + 1
    texts = [json.dumps(request) for request in requests]
    for step, request in enumerate(requests):
        assert RULE in texts[step] and QUESTION in texts[step], step
        if step:
            assert json.dumps(read_file(path_at(step - 1)))[1:-1] in json.dumps(request[-1]), step
    repeated = sum(len(json.dumps(common_start(*pair))) for pair in pairwise(requests))
    assert repeated / sum(map(len, texts)) >= least_repeated
