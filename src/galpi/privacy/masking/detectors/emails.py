"""E-mail addresses."""

from collections.abc import Iterator

from galpi.privacy.masking.detectors.passage import Finding, Passage, pattern
from galpi.privacy.masking.detectors.prefilter import Prefilter

_AT = r"(?:@|%40| @ | ?[\[(]at[\])] ?| ?골뱅이 ?)"
_DOT = r"(?:\.| ?[\[(]dot[\])] ?)"
_LETTER = r"a-z\dà-öø-ÿ"
_DOMAIN = pattern(rf"{_AT}(?:[{_LETTER}][{_LETTER}-]{{0,62}}+{_DOT}){{1,6}}(?P<top>[a-z]{{2,24}}+)(?![\d_])")
_MAILBOX = pattern(rf"[{_LETTER}_](?:[{_LETTER}_.%+-]|(?<=\b[od])'){{0,63}}+\Z")
_COMMON_TOPS = ("com", "net", "org", "edu", "gov", "io", "kr", "uk")
_FILE_TYPES = frozenset(
    ["png", "jpg", "jpeg", "gif", "svg", "webp", "js", "ts", "css", "json", "service", "tgz"]
)
# What makes it a login to a host: a path after it, or a command or a URL's scheme before it.
_REMOTE_PATH = pattern(r":[\w~/-]{0,64}[/.]\w|:[~/]")
_REMOTE_LOGIN = pattern(r"(?:\b(?:ssh|scp|sftp|rsync)(?: -\w(?: \S+)?){0,3} |://(?:[^\s/]*:)?)\Z")
PREFILTER = Prefilter(r"@|%40|[\[(]at[\])]|골뱅이")


def find_emails(passage: Passage) -> Iterator[Finding]:
    text = passage.lower
    for domain in _DOMAIN.finditer(text):
        mailbox = _MAILBOX.search(text, max(0, domain.start() - 64), domain.start())
        if not mailbox or mailbox[0] == "git" or domain["top"] in _FILE_TYPES:
            continue
        could_be_matrices = domain[0].startswith(" @ ") or text.startswith("(", domain.end())
        if could_be_matrices and domain["top"] not in _COMMON_TOPS:
            continue
        if not (
            _REMOTE_PATH.match(text, domain.end())
            or _REMOTE_LOGIN.search(passage.before(mailbox.start(), 64))
        ):
            yield Finding(mailbox.start(), domain.end(), "email")
