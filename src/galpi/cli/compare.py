"""`galpi compare`."""

from pathlib import Path
from statistics import mean
from typing import Annotated

import typer

from galpi import Memory
from galpi.billing import RULES
from galpi.cli import files, options, output
from galpi.comparing import Replay, replayed

BARS = "▁▂▃▄▅▆▇█"
CHART_WIDTH = 60
_COLUMNS = ("policy", "per turn", "most", "total", *RULES, "early details")


def compare(
    file: Annotated[Path, typer.Argument(help="A conversation file. Nothing is stored.")],
    conversation: files.Choice = None,
    speaker: files.Speaker = None,
    budget: options.Budget = None,
    tokenizer: options.Tokenizer = None,
    json: options.Json = False,
) -> None:
    """Replay a conversation under each policy, and show what each costs and remembers."""
    with Memory(":memory:") as memory:
        chat = files.load_file(memory, file, user="me", conversation=conversation, speaker=speaker)
        messages = chat.messages()
    policies = {name: options.policy_named(name, budget, tokenizer) for name in options.PRESETS}
    # The yardstick is to send everything, so no budget may stop it.
    policies["buffer"] = options.policy_named("buffer", 2**31, tokenizer)
    replays = {name: replayed(messages, policy) for name, policy in policies.items()}
    if json:
        output.print_json(replays)
        return
    output.print_table(_COLUMNS, (_row(*named) for named in replays.items()), numbers=_COLUMNS[1:])
    output.say("\nInput tokens, and under each model the tokens' worth that is billed with its cache.", "dim")
    output.say(
        "Early details: names and numbers from the first third, sent when asked about at the end.", "dim"
    )
    top = max(max(replay.tokens) for name, replay in replays.items() if name != "buffer")
    output.say(f"\nTokens per turn, over {len(replays['auto'].tokens)} turns ({BARS[-1]} is {top:,} or more)")
    for name, replay in replays.items():
        output.say(f"{name:<8} {_chart(replay.tokens, top)}")


def _row(name: str, replay: Replay) -> list[str]:
    figures = (round(mean(replay.tokens)), max(replay.tokens), sum(replay.tokens), *replay.bills.values())
    refused = f" ({replay.refused} refused)" if replay.refused else ""
    return [name + refused, *(f"{figure:,}" for figure in figures), f"{replay.reachable} of {replay.details}"]


def _chart(tokens: list[int], top: int) -> str:
    stride = -(-len(tokens) // CHART_WIDTH)
    heights = (mean(tokens[start : start + stride]) / max(top, 1) for start in range(0, len(tokens), stride))
    return "".join(BARS[min(int(height * len(BARS)), len(BARS) - 1)] for height in heights)
