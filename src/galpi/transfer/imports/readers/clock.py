"""Dates and times as KakaoTalk, spreadsheets and people write them, in Korean or English."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, tzinfo

from galpi.errors import InputError

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")

DAY = (
    r"(?:(?P<year>\d{4})(?:년|[./-])\s?(?P<month>\d\d?)(?:월|[./-])\s?(?P<day>\d\d?)[일.]?"
    rf"|(?:(?P<lead>\d\d?)\s)?(?P<named>{'|'.join(_MONTHS)})[a-z]*(?(lead)|\s(?P<trail>\d\d?)),?"
    r"\s(?P<its_year>\d{4}))"
)
CLOCK = (
    r"(?:(?P<before>오전|오후|[AP]M)\s?)?(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?"
    r"(?:\s?(?P<after>[AP]M|[ap]m|오전|오후))?"
)


def day_of(found: re.Match[str]) -> date:
    try:
        if found["named"]:
            month = _MONTHS.index(found["named"]) + 1
            return date(int(found["its_year"]), month, int(found["lead"] or found["trail"]))
        return date(int(found["year"]), int(found["month"]), int(found["day"]))
    except ValueError as error:
        raise InputError(f"there is no such date ({error})") from None


def moment_of(day: date, found: re.Match[str]) -> datetime:
    hour = int(found["hour"])
    half = (found["before"] or found["after"] or "").upper()
    if half and hour <= 12:
        hour %= 12
        if half in ("오후", "PM"):
            hour += 12
    try:
        return datetime.combine(day, time(hour, int(found["minute"]), int(found["second"] or 0)))
    except ValueError as error:
        raise InputError(f"there is no such time ({error})") from None


def in_utc(at: datetime, zone: tzinfo) -> datetime:
    if not 1 < at.year < 9999:
        raise InputError(f"the year {at.year} is out of range")
    return (at if at.tzinfo else at.replace(tzinfo=zone)).astimezone(UTC)


def typed_moment(text: str) -> datetime:
    """With the year last, as in 3/2/2026, day and month cannot be told apart."""
    with suppress(ValueError):
        return datetime.fromisoformat(text.strip())
    if found := re.fullmatch(rf"{DAY},?\s+(?:at\s)?{CLOCK}", text.strip()):
        return moment_of(day_of(found), found)
    raise InputError(f"the date {text!r:.40} is unclear. Write it year first, as in 2026-03-02 14:05:00")
