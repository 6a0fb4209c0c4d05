"""How a budget is spent."""

from typing import Any, Self, TypedDict, Unpack

from msgspec import Struct
from msgspec.structs import force_setattr

from galpi.errors import InputError
from galpi.messages.limits import checked_count
from galpi.messages.tokenizer import TokenizerChoice


class DefaultBudget(int):
    """A budget that the caller did not set. It is the room for memory, on top of what must be sent."""


DEFAULT_BUDGET = DefaultBudget(3_000)


class PolicySettings(TypedDict, total=False):
    """What every preset takes. `Policy` explains the fields."""

    budget: int
    tokenizer: TokenizerChoice | None
    history_tokens: int | None
    document_tokens: int | None
    recall_tokens: int | None
    summary_prompt: str | None


class Policy(Struct, frozen=True, kw_only=True):
    """How a budget is spent. Its defaults are those of `auto`; the other presets only set other values."""

    budget: int = DEFAULT_BUDGET  # input tokens. If not set: 3,000 on top of what must be sent
    tokenizer: TokenizerChoice | None = None  # None: the model's if it is known, else o200k_base

    # Caps on single parts.
    history_tokens: int | None = None
    document_tokens: int | None = None
    recall_tokens: int | None = None

    # The window of recent turns.
    whole: bool = False  # send all history or raise BudgetError
    messages: int | None = None
    turns: int | None = None
    stepped: bool = True  # move its start seldom, for the provider's prefix cache

    dates: bool = True  # today's, those of turns after a silence, and what is due

    # Shares of the budget. A part with no share is off.
    profile_share: float = 0.1
    summary_share: float = 0.15
    recall_share: float = 0.2

    summary_turns: int | None = None  # how many turns before the window the summary covers; None: all
    summary_prompt: str | None = None  # replaces the instructions to a model that summarises

    # Turns beyond the window are summarised once they exceed any of these limits.
    fold_messages: int | None = None
    fold_turns: int | None = None
    fold_tokens: int | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "budget", checked_count(self.budget, "The budget", 1))
        for name in (
            "history_tokens",
            "document_tokens",
            "recall_tokens",
            "messages",
            "turns",
            "summary_turns",
            "fold_messages",
            "fold_turns",
            "fold_tokens",
        ):
            if (value := getattr(self, name)) is not None:
                checked_count(value, name)
        shares = (self.profile_share, self.summary_share, self.recall_share)
        if min(shares) < 0 or sum(shares) > 1:
            raise InputError("A policy's shares must be at least 0 and add up to at most 1.")

    @classmethod
    def auto(cls, **settings: Unpack[PolicySettings]) -> Self:
        """Profile, summary, recent turns and recall."""
        return cls(**settings)

    @classmethod
    def buffer(cls, **settings: Unpack[PolicySettings]) -> Self:
        """The whole conversation, or `BudgetError`."""
        return cls._only(whole=True, **settings)

    @classmethod
    def window(
        cls,
        *,
        messages: int | None = None,
        turns: int | None = None,
        tokens: int | None = None,
        **settings: Unpack[PolicySettings],
    ) -> Self:
        """The latest whole turns within the budget and within each limit given."""
        if tokens is not None:
            settings["history_tokens"] = tokens
        return cls._only(messages=messages, turns=turns, **settings)

    @classmethod
    def summary(
        cls,
        *,
        messages: int | None = None,
        turns: int | None = None,
        tokens: int | None = None,
        **settings: Unpack[PolicySettings],
    ) -> Self:
        """Summarises all but the last turn, whenever the new turns exceed a limit: by default 5 turns."""
        if messages is None and turns is None and tokens is None:
            turns = 5
        return cls._only(
            turns=1,
            summary_share=0.3,
            fold_messages=messages,
            fold_turns=turns,
            fold_tokens=tokens,
            **settings,
        )

    @classmethod
    def hybrid(
        cls,
        *,
        messages: int | None = None,
        turns: int | None = None,
        tokens: int | None = None,
        **settings: Unpack[PolicySettings],
    ) -> Self:
        """A window within the budget and within each limit given, and a summary of all before it."""
        if tokens is not None:
            settings["history_tokens"] = tokens
        return cls._only(
            messages=messages, turns=turns, stepped=tokens is None, summary_share=0.2, **settings
        )

    @classmethod
    def tiered(cls, *, turns: int = 3, summary_turns: int = 7, **settings: Unpack[PolicySettings]) -> Self:
        """The last turns verbatim, those before them summarised, and older ones left out."""
        checked_count(summary_turns, "summary_turns", 1)
        return cls._only(turns=turns, summary_turns=summary_turns, summary_share=0.2, **settings)

    @classmethod
    def _only(cls, **fields: Any) -> Self:
        """With every part off that `fields` does not name."""
        no_shares = {"profile_share": 0.0, "summary_share": 0.0, "recall_share": 0.0}
        fields = {"stepped": False, "dates": False} | no_shares | fields
        return cls(**fields)
