"""An export for a person to read. No stored text can become a heading, a link or HTML."""

import re
from collections.abc import Iterator
from datetime import datetime, tzinfo

import msgspec

from galpi.facts.profile import Fact
from galpi.messages.message import Json
from galpi.messages.transcript import as_text
from galpi.text.periods import local_time
from galpi.transfer.exports.document import Export, ExportedConversation, message_of

_CONSENT = {True: "given", False: "withdrawn", None: "not stated"}


def as_markdown(export: Export, zone: tzinfo) -> str:
    return "\n\n".join(_blocks(export, zone)) + "\n"


def _blocks(export: Export, zone: tzinfo) -> Iterator[str]:
    yield f"# What is held on {_inline(export.user)}"
    yield (
        f"Exported {_time(export.exported_at, zone)}. Times are in {zone}. "
        f"Consent to memory across conversations: {_CONSENT[export.consent]}."
    )
    if export.facts:
        yield "## Facts"
        yield "\n".join(_fact(fact, zone) for fact in export.facts)
    for conversation in export.conversations:
        yield from _conversation(conversation, zone)
    for title, records in (("Graph threads", export.threads), ("Stored items", export.items)):
        if records:
            yield f"## {title}"
            yield from (_verbatim(msgspec.json.encode(one).decode()) for one in records)
    yield "## Consent, exports and deletions"
    yield "\n".join(
        f"- {_time(event.at, zone)}: {event.action} {_inline(event.conversation)}".rstrip()
        for event in export.audit
    )


def _fact(fact: Fact, zone: tzinfo) -> str:
    ended = f"; no longer so since {_time(fact.ended_at, zone)}" if fact.ended_at else ""
    return f"- {_inline(fact.text)} (said {_time(fact.at, zone)}{ended})"


def _conversation(conversation: ExportedConversation, zone: tzinfo) -> Iterator[str]:
    yield f"## {_inline(conversation.title or conversation.id)}"
    yield f"Conversation {_inline(conversation.id)}, begun {_time(conversation.created_at, zone)}."
    yield from _metadata(conversation.metadata)
    if conversation.note:
        yield from ("**Note**", _verbatim(conversation.note))
    if conversation.summary:
        yield from ("**Summary**", _verbatim(conversation.summary))
    for message in map(message_of, conversation.messages):
        assert message.at
        marks = ""
        if message.position in conversation.pinned:
            marks += ", pinned"
        if message.interrupted:
            marks += ", interrupted"
        yield f"**{_inline(message.name or message.role)}**, {_time(message.at, zone)}{marks}"
        yield _verbatim(as_text(message))
        yield from _metadata(message.metadata)


def _metadata(metadata: Json) -> Iterator[str]:
    if metadata:
        yield f"Metadata: {_inline(msgspec.json.encode(metadata).decode())}"


def _time(at: datetime, zone: tzinfo) -> str:
    return f"{local_time(at, zone):%Y-%m-%d %H:%M}"


def _inline(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>#&|~]", r"\\\g<0>", " ".join(text.split()))


def _verbatim(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`{3,}", text)), default=2) + 1)
    return f"{fence}text\n{text}\n{fence}"
