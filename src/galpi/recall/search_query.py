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
LONGEST_TEXT = 500  # characters read of a message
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
    if talk and talk[0].role == "user" and talk[0].text == question:
        del talk[0]
    return talk[:RECENT_MESSAGES][::-1]


def stand_alone(question: str, recent: Sequence[Message], model: Model | None) -> str:
    """The question as a query: the model's rewrite, or else the question with its subject added."""
    if not recent:
        return question
    rewritten = _rewritten(question, recent, model) if model else ""
    return rewritten or _with_subject(question, recent)


def _needs_subject(question: str) -> bool:
    """Whether it is a follow-up, or has too few words to be a query by itself."""
    text = question[:LONGEST_TEXT]
    words = len(content_words(text))
    return words < 2 or is_follow_up(text, words, most_words=MOST_FOLLOW_UP_WORDS)


def _with_subject(question: str, recent: Sequence[Message]) -> str:
    """A follow-up with the words of the latest question that stood by itself."""
    if not _needs_subject(question):
        return question
    asked = [message.text[:LONGEST_TEXT] for message in reversed(recent) if message.role == "user"]
    subject = next((text for text in asked if not _needs_subject(text)), None)
    subject = subject or next(filter(content_words, asked), recent[-1].text[:LONGEST_TEXT])
    known = word_keys(question[:LONGEST_TEXT])
    terms = [word for word in content_words(subject) if not word_keys(word) <= known]
    return " ".join([question, *terms[:MOST_TERMS]])


def _rewritten(question: str, recent: Sequence[Message], model: Model) -> str:
    """The model's query, or "" if it is cut off, rambles, or is not made of what was said."""
    talk = "\n".join(f"{message.role}: {opening_words(message.text, LONGEST_TEXT)}" for message in recent)
    request = f"{quoted('remembered', talk)}\n\nLast question: {question}"
    answer = model([{"role": "system", "content": PROMPT}, {"role": "user", "content": request}])
    query = re.sub(r"(?i)^(?:search )?query: *", "", answer.text.strip()).strip("\"'“”`")
    if answer.interrupted or "\n" in query or len(query) > len(question) + 150:
        return ""
    terms = word_keys(query)
    earlier = word_keys(talk)
    known = terms & (word_keys(question) | earlier)
    if not terms or len(known) < len(terms) / 2:
        return ""
    return query if terms & earlier or not _needs_subject(question) else ""
