"""A server's URL, and how to speak of it without its password."""

import re
from urllib.parse import unquote

from galpi.errors import StoreError


class Address:
    """A server's URL, parsed so that errors can name the server without its password."""

    def __init__(self, url: str) -> None:
        scheme, _, rest = url.partition("://")
        login, _, place = rest.rpartition("@")
        # A client library would take a part of such a password for the host or port, and quote it.
        if re.search(r"[@/?#\[\]\s]", login):
            raise StoreError(
                f"The {scheme}:// URL is ambiguous. Percent-encode its user name, password and options "
                "(@ as %40, / as %2F, ? as %3F, # as %23)."
            )
        place, _, options = place.partition("?")
        if re.search(r":\d*[^\d,]", re.sub(r"\[.*?\]", "", place.partition("/")[0])):
            raise StoreError(
                f"The {scheme}:// URL has a port that is not a number, or lacks the @ after its password."
            )
        secrets = [login.partition(":")[2], *re.findall(r"(?i)(?:password|properties)=([^&]*)", options)]
        self.url = url
        self._public = f"{scheme}://{place}"
        self._secrets = {form for secret in secrets for form in (secret, unquote(secret)) if form}

    def __repr__(self) -> str:
        return self._public

    def redact(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, "***")
        return text
