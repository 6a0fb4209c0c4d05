"""Runs detectors over a text and writes the placeholders."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from galpi.errors import InputError
from galpi.privacy.masking.detectors import (
    addresses,
    documents,
    emails,
    keys,
    logins,
    numbers,
    passwords,
    tables,
)
from galpi.privacy.masking.detectors.cues import OTHER
from galpi.privacy.masking.detectors.passage import Finding, Passage
from galpi.privacy.masking.detectors.prefilter import Prefilter, Signs
from galpi.privacy.masking.echoes import Echoes
from galpi.privacy.masking.kinds import ALL_KINDS
from galpi.privacy.masking.topics import NO_TOPIC, Topic, announcing_signs, whole_value
from galpi.privacy.masking.windows import WINDOW, found_in_windows
from galpi.text.plain import UNUSUAL_CHARACTERS, PlainText

Detector = Callable[[Passage], Iterable[Finding]]

# Of two findings with the same extent, the earlier detector's names the kind.
_DETECTORS: tuple[tuple[Detector, Prefilter, set[str]], ...] = (
    (keys.find_private_keys, keys.PRIVATE_PREFILTER, {"private_key"}),
    (keys.find_issued_keys, keys.ISSUED_PREFILTER, {"api_key"}),
    (keys.find_labelled_keys, keys.LABELLED_PREFILTER, {"api_key", "private_key"}),
    (logins.find_logins, logins.PREFILTER, {"password"}),
    (passwords.find_passwords, passwords.PREFILTER, {"password"}),
    (tables.find_columns, tables.PREFILTER, {"password"}),
    (passwords.find_unmistakable, passwords.LOGIN_PREFILTER, {"password"}),
    (documents.find_documents, documents.PREFILTER, {"passport", "licence", "account"}),
    (
        numbers.find_numbers,
        numbers.PREFILTER,
        {"rrn", "ssn", "card", "account", "passport", "licence", "phone"},
    ),
    (numbers.find_wrapped_cards, numbers.WRAPPED_PREFILTER, {"card"}),
    (documents.find_security_codes, documents.CODE_PREFILTER, {"card"}),
    (emails.find_emails, emails.PREFILTER, {"email"}),
    (addresses.find_addresses, addresses.PREFILTER, {"address"}),
)
_UNSIGNED_KINDS = ("passport", "licence", "password", "api_key", "card")  # as topics, they need no sign
_PASSES = 4
_SHORT = 256  # characters; a text of no more is one region


class Rules(NamedTuple):
    """Everything that a mask looks for, compiled once."""

    kinds: frozenset[str]
    detectors: Sequence[Detector]
    placeholder: re.Pattern[str]
    patterns: Mapping[str, re.Pattern[str]]
    function: Callable[[str], str] | None
    prefilter: Prefilter | None = None  # of all detectors; without one, every text is read whole
    signs: Signs[Detector] | None = None  # without them, every detector reads it
    json_prefilter: Prefilter | None = None  # without one, every member of a JSON text is read
    echoes: Echoes | None = None

    def only(self, echoes: Echoes) -> "Rules":
        """Rules that look for nothing but repeats of known values."""
        return Rules(self.kinds, [echoes], self.placeholder, {}, None, echoes=echoes)


def rules_for(
    kinds: frozenset[str], patterns: Mapping[str, re.Pattern[str]], function: Callable[[str], str] | None
) -> Rules:
    wanted = {detector: prefilter for detector, prefilter, found in _DETECTORS if found & kinds}
    prefilter = Prefilter.any_of(wanted.values())
    names = "|".join(sorted(ALL_KINDS | patterns.keys()))
    placeholder = re.compile(rf"(\[masked (?:{names}|(?:card|phone) [0-9]{{4}})\])")
    # Any date or id has the signs of a phone number or an address.
    reads_all_json = patterns or function or kinds & {"phone", "address"}
    in_json = None if reads_all_json else _json_prefilter(kinds, wanted.values())
    all_kinds = kinds | patterns.keys()
    return Rules(all_kinds, list(wanted), placeholder, patterns, function, prefilter, Signs(wanted), in_json)


def _json_prefilter(kinds: frozenset[str], prefilters: Iterable[Prefilter]) -> Prefilter:
    """The signs of a member that masking might change, in JSON that has not been parsed."""
    signs = [sign for prefilter in prefilters for sign in prefilter.in_json]
    signs += announcing_signs(kinds)
    signs += [r"\\", '"data:', f"(?-i:[{UNUSUAL_CHARACTERS}])"]  # these may hide any other sign
    return Prefilter(*dict.fromkeys(signs))


class Scrubber:
    """Masks the texts of one message, and remembers what it took out.

    `ids` are the numbers that were labelled as an order or the like, here or in other messages.
    """

    def __init__(self, rules: Rules, ids: set[str] | None = None) -> None:
        self.rules = rules
        self.ids = set() if ids is None else ids
        self.guesses: set[str] = set()
        self.kinds: set[str] = set()
        self.values: dict[str, str] = {}

    @property
    def guessed_wrong(self) -> bool:
        """Whether a number that it masked has since turned out to be an id."""
        return not self.ids.isdisjoint(self.guesses)

    def text(self, text: str, topic: Topic = NO_TOPIC) -> str:
        """The text with each value found replaced by a placeholder."""
        # A placeholder changes the surroundings of its neighbours, so go on until nothing changes.
        for _ in range(_PASSES):
            masked = self._around_placeholders(text, topic)
            if masked == text:
                break
            text = masked
        return self._through_function(text) if self.rules.function else text

    def _around_placeholders(self, text: str, topic: Topic) -> str:
        if "[masked " not in text:
            return self._masked(text, topic)
        pieces = self.rules.placeholder.split(text)
        pieces[::2] = [
            self._masked(piece, Topic(topic.kind) if topic.kind == "other" else NO_TOPIC)
            for piece in pieces[::2]
        ]
        return "".join(pieces)

    def _masked(self, text: str, topic: Topic) -> str:
        if len(text) <= WINDOW:
            findings = self._detected(text, topic)
        else:
            findings = list(found_in_windows(text, lambda window: self._detected(window, topic)))
        for name, pattern in self.rules.patterns.items():
            findings += (Finding(*match.span(), name) for match in pattern.finditer(text) if match[0])
        if not findings:
            return text
        self.ids.update(PlainText(text[start:end]).text for start, end, kind, _ in findings if kind == OTHER)
        pieces: list[str] = []
        done = 0
        for start, end, kind, is_guess in _merged(one for one in findings if one.kind in self.rules.kinds):
            value = PlainText(text[start:end]).text
            if is_guess:
                if value in self.ids:
                    continue
                self.guesses.add(value)
            self.kinds.add(kind)
            self.values[value] = kind
            pieces += text[done:start], _placeholder(kind, value)
            done = end
        return "".join(pieces) + text[done:]

    def _detected(self, text: str, topic: Topic) -> list[Finding]:
        """What the detectors find. They read the plain text, and only the regions that have their signs."""
        plain = PlainText(text)
        prefilter = self.rules.prefilter
        if prefilter is None or topic.kind or len(plain.text) <= _SHORT:
            regions: Iterable[tuple[int, str]] = [(0, plain.text)]
        else:
            regions = prefilter.regions(plain.text)
        findings = []
        for offset, region in regions:
            for start, end, kind, is_guess in self._found_in(region, topic):
                findings.append(Finding(*plain.original_span(offset + start, offset + end), kind, is_guess))
        return findings

    def _found_in(self, text: str, topic: Topic) -> Iterator[Finding]:
        if self.rules.signs is None or topic.kind in _UNSIGNED_KINDS:
            detectors = self.rules.detectors
        else:
            detectors = self.rules.signs.found_in(text.encode())
            if not (detectors or topic.is_field):
                return
        passage = Passage(text, topic.kind)
        for detect in detectors:
            yield from detect(passage)
        if topic.kind and (whole := whole_value(passage, topic)):
            yield whole

    def _through_function(self, text: str) -> str:
        masked = self.rules.function(text) if self.rules.function else text
        if not isinstance(masked, str):
            raise InputError(f"A mask's function must return a str, not {type(masked).__name__}.")
        if masked != text:
            self.kinds.add("custom")
        return masked


def _merged(findings: Iterable[Finding]) -> Iterator[Finding]:
    """In order, with those that overlap joined, so that no part of either is left."""
    current = None
    for found in sorted(findings, key=lambda found: (found.start, -found.end)):
        if current and found.start < current.end:
            current = current._replace(end=max(current.end, found.end), is_guess=False)
            continue
        if current:
            yield current
        current = found
    if current:
        yield current


def _placeholder(kind: str, value: str) -> str:
    digits = re.sub("[^0-9]", "", value) if kind in ("card", "phone") else ""
    return f"[masked {kind} {digits[-4:]}]" if len(digits) >= 7 else f"[masked {kind}]"
