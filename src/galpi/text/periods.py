"""Runs of days, and the calendar arithmetic that makes them."""

from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import NamedTuple

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# Far enough inside what a datetime can hold for any time zone, and for the days around.
_EARLIEST = datetime(1, 3, 1, tzinfo=UTC)
_LATEST = datetime(9999, 10, 1, tzinfo=UTC)


class Period(NamedTuple):
    """A run of days."""

    first: date
    last: date  # included

    @property
    def length(self) -> int:
        return (self.last - self.first).days + 1

    def overlaps(self, other: "Period") -> bool:
        return self.first <= other.last and other.first <= self.last

    def distance_from(self, day: date) -> int:
        """In days; 0 if it holds that day."""
        return max((self.first - day).days, (day - self.last).days, 0)

    def __str__(self) -> str:
        """In ISO form: a day, a month, a year, or else its first and last day."""
        first = self.first.isoformat()
        if self.first == self.last:
            return first
        if self == months_from(self.first.year, self.first.month):
            return first[:7]
        if self == months_from(self.first.year, 1, 12):
            return first[:4]
        return f"{first} to {self.last}"


def days_from(first: date, count: int = 1) -> Period:
    return Period(first, first + timedelta(count - 1))


def months_from(year: int, month: int, count: int = 1) -> Period:
    """`count` months from this one on. A month below 1 or above 12 counts into the years around."""

    def start(month: int) -> date:
        return date(year + (month - 1) // 12, (month - 1) % 12 + 1, 1)

    return Period(start(month), start(month + count) - timedelta(1))


def calendar_unit(unit: str, steps: int, today: date) -> Period:
    """The day, week, weekend, month or year `steps` of them after today's. Weeks start on Monday."""
    if unit == "day":
        return days_from(today + timedelta(steps))
    if unit in ("week", "weekend"):
        monday = today + timedelta(7 * steps - today.weekday())
        return days_from(monday, 7) if unit == "week" else days_from(monday + timedelta(5), 2)
    if unit == "month":
        return months_from(today.year, today.month + steps)
    return months_from(today.year + steps, 1, 12)


def weekday_in(weekday: int, steps: int, today: date) -> Period:
    """That day, with Monday as 0, of the week that lies `steps` weeks after today's."""
    return days_from(today + timedelta(7 * steps + weekday - today.weekday()))


def local_time(moment: datetime, zone: tzinfo | None) -> datetime:
    """The moment in a time zone. It never overflows: some exports date a message in the year 1."""
    return min(max(moment, _EARLIEST), _LATEST).astimezone(zone)


def with_weekday(day: date) -> str:
    """Such as "2026-03-10 Tuesday", in English whatever the process's locale."""
    return f"{day} {_WEEKDAYS[day.weekday()]}"
