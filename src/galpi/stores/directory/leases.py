"""One user's lease queues, in a file that is never synced. The caller holds the user's lock."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from galpi.stores.contract import Claim


class QueuePlace(NamedTuple):
    """One holder's place in the queue for a lease."""

    name: str
    holder: str
    expires: float


def take_place(path: Path, claim: Claim) -> str | None:
    """Join the queue or extend a place in it. Returns the holder just ahead, if any."""
    places = _live_places(path)
    places[claim.name, claim.holder] = QueuePlace(claim.name, claim.holder, time.time() + claim.seconds)
    _save(path, list(places.values()))
    queue = [None, *(holder for name, holder in places if name == claim.name)]
    return queue[queue.index(claim.holder) - 1]


def renew_places(path: Path, holders: Mapping[str, Sequence[str]], seconds: float) -> list[str]:
    """`RenewsInBatches.renew` for one user. `holders` are by lease name."""
    places = _live_places(path)
    until = time.time() + seconds
    own = {(name, holder) for name in holders for holder in holders[name]}
    for key, place in places.items():
        if key in own or (place.name in holders and place.expires > until):
            places[key] = place._replace(expires=until)
    _save(path, list(places.values()))
    return [holder for _, holder in own.intersection(places)]


def held_leases(path: Path) -> set[str]:
    return {name for name, _ in _live_places(path)}


def leave_place(path: Path, claim: Claim) -> None:
    places = _live_places(path)
    places.pop((claim.name, claim.holder), None)
    _save(path, list(places.values()))


def _live_places(path: Path) -> dict[tuple[str, str], QueuePlace]:
    try:
        places = msgspec.json.decode(path.read_bytes(), type=list[QueuePlace])
    except (FileNotFoundError, ValueError):  # a crash may tear the file, and claims may be lost with it
        return {}
    return {(place.name, place.holder): place for place in places if place.expires > time.time()}


def _save(path: Path, places: list[QueuePlace]) -> None:
    if places:
        path.write_bytes(msgspec.json.encode(places))
    else:
        path.unlink(missing_ok=True)
