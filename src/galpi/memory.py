"""`Memory`, the entry point: it opens a store and puts the parts together."""

import atexit
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, tzinfo
from typing import Any, Literal, Self
from uuid import UUID
from weakref import WeakSet, finalize
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from galpi.admin import Admin
from galpi.async_twin import async_twin
from galpi.context.policy import DefaultBudget, Policy
from galpi.conversation import Conversation
from galpi.engine import Engine
from galpi.errors import InputError
from galpi.facts.prompt import checked_guidance
from galpi.messages.limits import checked_count, checked_id
from galpi.messages.tokenizer import tokenizer_for
from galpi.models.choice import ModelChoice, model_for
from galpi.models.model import Model
from galpi.privacy.encryption import read_key
from galpi.privacy.masking import Mask
from galpi.privacy.retention import Retention
from galpi.recall.retriever import Retriever
from galpi.session.cache import DEFAULT_CACHE_BYTES, SessionCache
from galpi.session.settings import SettingsDocument
from galpi.stores.location import Location, open_store
from galpi.user import User

Id = str | int | UUID

_open_engines: WeakSet[Engine] = WeakSet()


class Memory:
    """A store of conversations, and how to build contexts from it. `admin` looks after the whole store.

    - `location`: a file's path, `":memory:"`, `"dir:PATH"`, a server's URL, or a function that opens a store.
    - `model`: `"provider:name"`, a LangChain chat model or a function. It is called with `model_options`.
    - `digest_model`: the model for summaries, notes, facts and queries. `model` if None.
    - `embedder`: a Hugging Face ONNX model's name, `"provider:name"` or a function.
    - `budget`: input tokens for each context. If None, memory gets 3,000 on top of what must be sent.
    - `policy`: how a budget is spent. `Policy.auto()` if None.
    - `long_term`: whether memory crosses conversations for users who have not chosen.
    - `profile_fields`: fields for a model to keep filled as keyed facts, each name with its description.
    - `profile_prompt`: guidance for that model on what to keep about a user.
    - `mask`: what is hidden before it is stored.
    - `key`: encrypts the store. 32 random bytes, or their base64.
    - `retention`: saved in the store. None leaves it as it is.
    - `timezone`: for "yesterday" and the local times of imports. This machine's if None.
    - `cache_bytes`: bounds what this process caches for all users together.
    """

    def __init__(
        self,
        location: Location,
        *,
        model: ModelChoice | None = None,
        model_options: Mapping[str, Any] | None = None,
        digest_model: ModelChoice | None = None,
        embedder: str | Callable[..., Any] | None = None,
        budget: int | None = None,
        policy: Policy | None = None,
        long_term: bool = False,
        profile_fields: Mapping[str, str] | None = None,
        profile_prompt: str | None = None,
        mask: Literal["secrets", "all"] | Mask | None = "secrets",
        key: bytes | str | None = None,
        retention: Retention | None = None,
        timezone: str | tzinfo | None = None,
        cache_bytes: int = DEFAULT_CACHE_BYTES,
    ) -> None:
        for name, value, kind, wanted in (
            ("policy", policy, Policy, "a Policy, such as Policy.window(turns=10)"),
            ("retention", retention, Retention, "a Retention, such as Retention(ttl=timedelta(days=30))"),
            ("long_term", long_term, bool, "True or False"),
            ("model_options", model_options, Mapping, "a dict"),
            ("mask", mask, Mask | Iterable, '"secrets", "all", a Mask, or None for no masking'),
        ):
            if not isinstance(value, kind | None):
                raise InputError(f"{name} must be {wanted}, not {value!r:.60}.")
        policy = _with_budget(policy or Policy.auto(), budget)
        chat_model = None if model is None else model_for(model, model_options)
        tokenizer = tokenizer_for(policy.tokenizer or (chat_model.traits.tokenizer if chat_model else None))
        masking = mask if isinstance(mask, Mask | None) else Mask(mask)
        master_key = None if key is None else read_key(key)
        zone = _zone(timezone)
        guidance = checked_guidance(profile_fields, profile_prompt)
        retriever = Retriever(embedder, masking)
        checked_count(cache_bytes, "cache_bytes")

        def set_retention(stored: SettingsDocument) -> None:
            stored.retention = retention or stored.retention

        with ExitStack() as on_failure:
            store = open_store(location)
            on_failure.callback(store.close)
            sessions = SessionCache(store, master_key, tokenizer, cache_bytes)
            if retention:
                sessions.settings.update(set_retention)
            self._engine = Engine(
                sessions,
                policy=policy,
                model=chat_model,
                digest_model=_digest_model(digest_model, model, model_options) or chat_model,
                retriever=retriever,
                mask=masking,
                long_term=bool(long_term),
                timezone=zone,
                profile_guidance=guidance,
            )
            on_failure.pop_all()
        self.admin = Admin(self._engine)
        _open_engines.add(self._engine)

    @property
    def long_term(self) -> bool:
        """Whether memory crosses conversations for users who have not chosen."""
        return self._engine.long_term

    def conversation(self, id: Id, *, user: Id) -> Conversation:
        """A handle; making one writes nothing. Another user's "c1" is another conversation."""
        return Conversation(self._engine, user, id)

    def user(self, id: Id) -> User:
        """A handle on all that is held on one user."""
        return User(self._engine, id)

    def users(self, limit: int | None = None, after: str | None = None) -> list[str]:
        """User ids, in order. For the next page, pass the last one as `after`."""
        limit = None if limit is None else checked_count(limit, "limit")
        return self._engine.sessions.store.users("" if after is None else checked_id(after, "user id"), limit)

    def flush(self, user: Id | None = None) -> bool:
        """Finish all pending background work, or one user's, whichever process left it.

        False if work is left, as when a model or embedder raised. The log says where, and it is tried again.
        """
        users = self._engine.sessions.users() if user is None else [checked_id(user, "user id")]
        return self._engine.worker.flush(users)

    def close(self) -> None:
        """Finish the background work that needs no model, then close the store. Leaving `with` does this."""
        self._engine.close()

    ausers = async_twin(users)
    aflush = async_twin(flush)
    aclose = async_twin(close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _with_budget(policy: Policy, budget: int | None) -> Policy:
    if budget is None:
        return policy
    if not isinstance(policy.budget, DefaultBudget):
        raise InputError("The policy has a budget already. Give it once: in Memory or in the Policy.")
    return replace(policy, budget=int(checked_count(budget, "The budget", 1)))


def _digest_model(
    choice: ModelChoice | None, chat_model: ModelChoice | None, options: Mapping[str, Any] | None
) -> Model | None:
    """It gets the options unless they are for another provider: a private `base_url` must hold for it too."""
    names = [name.partition(":")[0] for name in (choice, chat_model) if isinstance(name, str)]
    shared = chat_model is None or (len(names) == 2 and names[0] == names[1])
    return None if choice is None else model_for(choice, options if shared else None)


def _local_zone() -> tzinfo:
    if time.daylight:  # otherwise there is nothing to follow, so spare the import
        from tzlocal import get_localzone

        with suppress(KeyError, ValueError):  # the zone has no name, so keep today's offset
            return get_localzone()
    return datetime.now().astimezone().tzinfo or UTC


def _zone(timezone: str | tzinfo | None) -> tzinfo:
    if timezone is None:
        return _local_zone()
    try:
        return timezone if isinstance(timezone, tzinfo) else ZoneInfo(timezone)
    except (KeyError, ValueError, TypeError, OSError):
        raise InputError(
            f'There is no time zone {timezone!r:.60}. Use a name such as "Asia/Seoul".'
        ) from None


# Exit hooks run last in, first out. This registers the finalizers' hook now, so that connection pools
# close after the engines, which still need them.
finalize(_open_engines, lambda: None)


@atexit.register
def _close_all() -> None:
    for engine in list(_open_engines):
        engine.close()
