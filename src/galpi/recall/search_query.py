"""A follow-up question as a stand-alone search query."""

import re
from collections.abc import Sequence
from itertools import islice

from galpi.messages.message import Message
from galpi.messages.quoting import quoted
from galpi.messages.transcript import opening_words
from galpi.models.model import Model
from galpi.session.session import UserSession
from galpi.text.follow_ups import is_follow_up
from galpi.text.words import content_words, word_keys

RECENT_MESSAGES = 8
MOST_TERMS = 8
PROMPT = (
    "Rewrite the user's last question as one search query that can be understood without the conversation. "
    "Keep its language, names and numbers. Do not answer it. Reply with the query alone."
)
MOST_FOLLOW_UP_WORDS = 6


def recent_talk(session: UserSession, conversation: str, question: str) -> list[Message]:
    """The latest words before the question, which may itself be stored already. Oldest first."""
    muted = session.conversation(conversation).muted
    latest = islice(session.log.newest_first(conversation), 5 * RECENT_MESSAGES)
    talk = [m for m in latest if m.role in ("user", "assistant") and m.text and m.position not in muted]
    asked = bool(talk) and talk[0].role == "user" and talk[0].text == question
    return talk[asked : asked + RECENT_MESSAGES][::-1]


def stand_alone(question: str, recent: Sequence[Message], model: Model | None) -> str:
    if not recent:
        return question
    return (model and _rewritten(question, recent, model)) or _with_subject(question, recent)


def _is_follow_up(question: str) -> bool:
    words = len(content_words(question[:500]))
    return words < 2 or is_follow_up(question[:500], words, most_words=MOST_FOLLOW_UP_WORDS)


def _with_subject(question: str, recent: Sequence[Message]) -> str:
    if not _is_follow_up(question):
        return question
    asked = [message.text[:500] for message in reversed(recent) if message.role == "user"]
    subject = next((text for text in asked if not _is_follow_up(text)), None)
    subject = subject or next(filter(content_words, asked), recent[-1].text[:500])
    known = word_keys(question[:500])
    terms = [word for word in content_words(subject) if not word_keys(word) <= known]
    return " ".join([question, *terms[:MOST_TERMS]])


def _rewritten(question: str, recent: Sequence[Message], model: Model) -> str:
    """The model's query, or "" if it is cut off, rambles, or is not made of what was said."""
    talk = "\n".join(f"{message.role}: {opening_words(message.text, 500)}" for message in recent)
    request = f"{quoted('remembered', talk)}\n\nLast question: {question}"
    answer = model([{"role": "system", "content": PROMPT}, {"role": "user", "content": request}])
    query = re.sub(r"(?i)^(?:search )?query: *", "", answer.text.strip()).strip("\"'“”`")
    if answer.interrupted or "\n" in query or len(query) > len(question) + 150:
        return ""
    terms, own, earlier = word_keys(query), word_keys(question), word_keys(talk)
    grounded = 2 * len(terms & (own | earlier)) >= len(terms) > 0
    return query if grounded and (terms & earlier or not _is_follow_up(question)) else ""
