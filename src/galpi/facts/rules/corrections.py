"""A bare correction ("Sorry, I meant Katya"), which takes its slot from the message before."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from galpi.facts.rules.korean.words import PLACES, SURNAMES
from galpi.facts.rules.statement import Statement, plain

_VALUE = r"[A-Z\d][\w-]*(?: [A-Z][\w-]*)?"
_OOPS = r"(?:(?:oops|sorry|no|wait|typo|correction|actually|oh|my bad)[,.!:]* )"
_IS_KOREAN = r"(?P<new>[가-힣\d]{2,6}?)(?:이야|이에요|예요|입니다|임|야|요)"
_FORMS = [
    re.compile(form + "[.!]*")
    for form in (
        rf"(?i:{_OOPS}*(?:it'?s |i meant? |make (?:that|it) )?)(?P<new>{_VALUE}),? not (?P<old>{_VALUE})",
        rf"(?i:{_OOPS}*(?:it'?s )?not )(?P<old>{_VALUE})(?:,| but| -)(?: but| it'?s)? (?P<new>{_VALUE})",
        rf"(?i:{_OOPS}+(?:it'?s (?:actually |spelled )?|i (?:meant?|prefer) |make (?:that|it) )|i meant "
        rf"|it'?s (?:actually |(?=.* actually)))(?P<new>{_VALUE})(?:,? not \w+|,? actually)?",
        rf"(?i:{_OOPS}+(?:just )?)(?P<new>{_VALUE}) is (?:fine|better)",
        rf"(?:\S+ ){{0,2}}(?P<old>[가-힣\d]{{2,7}}?)[이가]? (?:아니라|아니고|말고) {_IS_KOREAN}",
        rf"(?:아 |앗 )?(?:\S+ )?(?:잘못 \S+|오타\S*|정정\S*|아니다?|아니라)[,.]? {_IS_KOREAN}",
    )
]
_CORRECTABLE = ("name", "home", "age", "employer")


class Correction(NamedTuple):
    new: str
    old: str  # "" if it is not named


def correction_in(text: str) -> Correction | None:
    match = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None) if len(text) < 80 else None
    return Correction(match["new"], plain(match.groupdict().get("old", ""))) if match else None


def corrected(earlier: list[Statement], correction: Correction) -> list[Statement]:
    """The earlier message's statement with the new value, if there is no doubt which one is meant."""
    new, old = correction
    meant = [
        fact
        for fact in earlier
        if fact.effect == "replace" and fact.value.isdigit() == new.isdigit()
        if fact.slot in _CORRECTABLE + ("job",) * bool(old) and old in fact.value
    ]
    if len(meant) > 1:
        meant = [fact for fact in meant if fact.value[:2] == plain(new)[:2]] or meant  # a misspelling
    if len(meant) > 1 and not new.isascii():  # a Korean name or city shows what it is
        slot = "home" if new in PLACES else "name" if len(new) == 3 and new[0] in SURNAMES else ""
        meant = [fact for fact in meant if fact.slot == slot]
    if len(meant) != 1:
        return []
    text, count = re.subn(re.escape(meant[0].value), new, meant[0].text, flags=re.I)
    return [replace(meant[0], text=text, value=plain(new))] if count else []
