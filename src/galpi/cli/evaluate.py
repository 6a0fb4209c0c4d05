"""`galpi eval`."""

from pathlib import Path
from typing import Annotated

import typer

from galpi import evaluating
from galpi.cli import options, output
from galpi.messages.transcript import opening_words

BUDGETS = (1_000, 3_000, 8_000)
PRESETS = ("auto", "hybrid", "window")
_SHOWN_CHARACTERS = 100


def evaluate(
    file: Annotated[Path, typer.Argument(help="JSON with a history and questions. Nothing is stored.")],
    budget: Annotated[
        list[int] | None, typer.Option(help="Repeatable; 1,000, 3,000 and 8,000 by default.")
    ] = None,
    policy: Annotated[
        list[str] | None, typer.Option(help="Repeatable; auto, hybrid and window by default.")
    ] = None,
    embedder: Annotated[str | None, typer.Option(help="An embedding model for recall.")] = None,
    tokenizer: options.Tokenizer = None,
    at_least: Annotated[
        float, typer.Option(min=0, max=1, help="Exit with 1 if the first policy reaches a lower share.")
    ] = 0,
    json: options.Json = False,
) -> None:
    """Score your own questions: how much of the text that each needs reaches the model."""
    suite = evaluating.read_suite(file)
    budgets = sorted(set(budget or BUDGETS))
    policies = {
        name: [options.policy_named(name, size, tokenizer) for size in budgets] for name in policy or PRESETS
    }
    rows = [
        [evaluating.evaluate(suite, name, one, embedder) for one in row] for name, row in policies.items()
    ]
    if json:
        output.print_json([score for row in rows for score in row])
    else:
        _print_shares(rows, len(suite.questions))
        _print_misses(rows[0])
    if any(score.reached < at_least for score in rows[0]):
        raise typer.Exit(1)


def _print_shares(rows: list[list[evaluating.Score]], questions: int) -> None:
    budgets = [f"{score.budget:,}" for score in rows[0]]
    cells = [[row[0].policy, *(f"{score.reached:.0%} ({score.tokens:,})" for score in row)] for row in rows]
    output.print_table(("policy", *budgets), cells, numbers=budgets)
    output.say(f"\nFor {questions:,} questions at each budget: the share reached (and tokens sent).", "dim")


def _print_misses(scores: list[evaluating.Score]) -> None:
    """Each text that one policy missed, once, with the budgets at which it did."""
    budgets: dict[tuple[str, str], list[str]] = {}
    for score in scores:
        for miss in score.misses:
            for text in miss.missing:
                budgets.setdefault((miss.question, text), []).append(f"{score.budget:,}")
    output.say(f"\nMissed by {scores[0].policy}: {len(budgets):,}", "bold")
    for (question, text), sizes in budgets.items():
        output.say(opening_words(question, _SHOWN_CHARACTERS))
        output.say(f"  at {' and '.join(sizes)}: {opening_words(text, _SHOWN_CHARACTERS)}", "yellow")
