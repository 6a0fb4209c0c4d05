"""Which of a caller's options go to an SDK's client, and which to each request."""

from collections.abc import Callable, Container
from functools import lru_cache
from inspect import signature

from galpi.messages.message import Json

_CLIENT_OPTIONS = ("base_url", "api_key", "timeout", "max_retries", "default_headers", "http_client")


def client_options(options: Json) -> Json:
    """The options for the SDK client's constructor."""
    return {key: value for key, value in options.items() if key in _CLIENT_OPTIONS}


def request_options(options: Json, create: Callable[..., object]) -> Json:
    """The options for each call of `create`. One that it has no parameter for goes in the request's body."""
    parameters = _parameters_of(create)
    rest = {key: value for key, value in options.items() if key not in _CLIENT_OPTIONS}
    known = {key: value for key, value in rest.items() if key in parameters}
    unknown = {key: value for key, value in rest.items() if key not in parameters}
    if unknown:
        known["extra_body"] = unknown | known.get("extra_body", {})
    return known


@lru_cache(maxsize=8)
def _parameters_of(create: Callable[..., object]) -> Container[str]:
    return signature(create).parameters
