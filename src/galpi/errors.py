"""Every error that galpi raises on purpose."""


class GalpiError(Exception):
    """The base of all of galpi's errors. A model SDK's own errors pass through unchanged."""


class InputError(GalpiError, ValueError):
    """An argument, message or file cannot be used as it is. Nothing was stored."""


class NotFoundError(InputError):
    """No message, fact or conversation has this id."""


class BudgetError(GalpiError):
    """What cannot be cut does not fit the token budget. It has `needed` and `budget`."""

    def __init__(self, needed: int, budget: int, what: str) -> None:
        super().__init__(needed, budget, what)
        self.needed, self.budget, self.what = needed, budget, what

    def __str__(self) -> str:
        return (
            f"The context needs {self.needed} tokens for {self.what}, but the budget is {self.budget}. "
            "Raise the budget or send less."
        )


class BusyError(GalpiError):
    """Another turn held the conversation for longer than the time-out."""


class ConflictError(GalpiError):
    """A reused `request_id` or fork id, a `replace` of an earlier turn, or results that no call waits for."""


class ErasedError(GalpiError):
    """The conversation, turn or user was deleted meanwhile. Nothing was stored."""


class StoreError(GalpiError):
    """The store cannot be opened, read or written, or the key is wrong."""


class ModelError(GalpiError):
    """A model or an embedder gave no usable answer: it was empty, or broke off."""


class MissingExtraError(GalpiError, ImportError):
    """The feature needs a package that is not installed. The message has the install command."""
