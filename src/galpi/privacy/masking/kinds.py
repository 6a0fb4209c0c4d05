"""The kinds of data that the detectors know."""

import re

SECRET_KINDS = frozenset(
    {"rrn", "ssn", "card", "account", "passport", "licence", "password", "api_key", "private_key"}
)
ALL_KINDS = SECRET_KINDS | {"phone", "email", "address"}


def is_anonymous(masked: str) -> bool:
    """Whether it has a placeholder that other values would get too: one with no last digits."""
    return bool(re.search(r"\[masked [^\]\d]+\]", masked))
