"""Passwords that a URL or a command carries."""

from collections.abc import Iterator

from galpi.privacy.masking.detectors.passage import Finding, Passage, pattern
from galpi.privacy.masking.detectors.password_shapes import is_plain_password, is_strong, value_at
from galpi.privacy.masking.detectors.prefilter import Prefilter
from galpi.privacy.masking.detectors.stand_ins import is_stand_in

_IN_URL = pattern(r"://[^\s:/\"'<>]{0,100}+:([^\s/\"'<>]{1,200})@(?=[\w\[])")
_IN_COMMAND = pattern(
    r"(?:\b(?:mysql\w{0,5}|mariadb)\b[^\n]{0,80}? -p|\bsshpass -p ?|\bredis-cli\b[^\n]{0,80}? -a "
    r"|\bcurl\b[^\n]{0,120}? (?:-u|--user) [\"']?[\w.@-]{1,64}:|--password |(?i:identified by) (?=')"
    r"|\bdocker login\b[^\n]{0,80}? -p )(?![\s-])"
)
PREFILTER = Prefilter(
    r"://[^\s:/]*:[^\s/]+@",
    r"mysql|mariadb|sshpass|redis-cli|docker login| (?:-u|--user) |--password |identified by",
)


def find_logins(passage: Passage) -> Iterator[Finding]:
    if "://" in passage.text:
        for match in _IN_URL.finditer(passage.text):
            if not is_stand_in(match[1]):
                yield Finding(*match.span(1), "password")
    for match in _IN_COMMAND.finditer(passage.text):
        value = value_at(passage.text, match.end())
        if value and (value.is_quoted or is_strong(value) or is_plain_password(value.text)):
            yield Finding(value.start, value.end, "password")
