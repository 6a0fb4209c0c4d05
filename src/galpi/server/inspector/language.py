"""The pages' words in Korean and English. The English text is the key to the Korean."""

import tomllib
from pathlib import Path

from fastapi import Request

from galpi.server.errors import Refusal

COOKIE = "galpi_language"
NAMES = {"en": "English", "ko": "한국어"}
KOREAN: dict[str, str] = tomllib.loads(Path(__file__).with_name("korean.toml").read_text("utf-8"))
# For an error that has no Korean of its own, by its status.
GENERAL_REASONS = {
    400: "The address or the form has a value that cannot be used.",
    404: "That was not found. It may have been deleted.",
    409: "Something changed meanwhile. Reload the page and try again.",
    410: "That was not found. It may have been deleted.",
    429: "The server is busy. Try again shortly.",
    500: "The server failed. Its log says why.",
}


def language_of(request: Request) -> str:
    """The one chosen with `?lang=`, now or earlier, or else the browser's first that there is."""
    accepted = request.headers.get("accept-language", "").lower().split(",")
    wishes = [request.query_params.get("lang"), request.cookies.get(COOKIE)]
    wishes += [tag.partition(";")[0].partition("-")[0].strip() for tag in accepted]
    return next((wish for wish in wishes if wish in NAMES), "en")


def translated(language: str, text: str, /, **values: object) -> str:
    """A bar parts the singular from the plural, and the value `n` chooses."""
    wording = KOREAN.get(text, text) if language == "ko" else text
    if not values:
        return wording
    return wording.split("|")[0 if values.get("n") == 1 else -1].format(**values)


def reason_for(language: str, refusal: Refusal) -> str:
    """Why a request was refused. The library's errors are in English, so Korean may say less."""
    message = refusal.body().error.message
    if language == "ko" and message not in KOREAN:
        status = refusal.status_code
        message = GENERAL_REASONS.get(status, GENERAL_REASONS[400 if status < 500 else 500])
    return translated(language, message)
