"""The check of a store's format version.

A store of an older format is marked as current when it is opened, so that an older galpi refuses it from
then on. Each user's records follow when they are first read: see `session/migrations.py`.
"""

from galpi.errors import StoreError
from galpi.stores.contract import FORMAT_VERSION

NO_STORE = "This database holds no galpi store. Check the URL."


def require_may_create(create: bool) -> None:
    """A mistyped URL must not look like an empty store."""
    if not create:
        raise StoreError(NO_STORE)


def require_known_format(version: int) -> None:
    if version > FORMAT_VERSION:
        raise StoreError(
            f"The store has format {version}, from a newer galpi; this one reads format {FORMAT_VERSION}. "
            "Upgrade galpi."
        )
