"""Telling whether a text repeats a statement, or only shares a word with it.

A statement's words are weighed by how much each gives away:

- a rare word or a name ("sertraline", "Leeds") is a repeat wherever it stands;
- a less rare one ("nurse") must be said of the user, or brought up by the assistant unasked;
- any other ("morning") counts only beside one of those.
"""

import json
import re
from datetime import datetime
from functools import cache, lru_cache

from msgspec import Struct

from galpi.facts.forgetting.vocabulary import is_everyday, is_rare, stems
from galpi.messages.message import Block, File, Message
from galpi.session.records import NEVER
from galpi.text.sentences import split_sentences
from galpi.text.words import is_hangul

_FEW_KEYS = 2  # where a statement has no more, each of them alone says what it is about
_MANY_KEYS = 4
_FEW_OTHERS = 4  # with more, a text may well share one by chance
_SHORT_WORD = 7  # letters; up to here, what looks like a suffix seldom is one
_SHORT_ANSWER = 80  # characters
_WORDS_BETWEEN = 3  # at most, from "you are" to a word that is said of the user

_OF_THE_USER = (
    r"(?:\b(?:my|our|your|as an?|being an?|(?:i|we|you)(?:'m|'re|'ve| am| are| was| were| have| had| got)"
    r"|(?:since|because|as|that) (?:i|you))|(?<!\w)(?:나는?|난|내가?|저는?|제가?|우리|저희|너는?|넌|네가)"
    r"|님\w*)"
)
_ADDRESSES_THE_USER = re.compile(r"\byou|님|세요|[사하계이으][시신]|(?<!\w)[너넌네] ", re.IGNORECASE)
_SUFFIX = r"(?:ant|ancy|ion|es|ic|ian|ianism|ism|ist|ed|e)"
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\[nt])+")


class Clue(Struct, frozen=True, omit_defaults=True):
    """The words by which a repeat of one statement is known."""

    keys: tuple[str, ...] = ()  # those that carry it
    rare: tuple[str, ...] = ()  # the keys that give it away alone
    others: tuple[str, ...] = ()
    since: datetime = NEVER  # when it was said
    conversation: str = ""  # where

    def is_in(self, text: str, *, personal: bool = False) -> bool:
        """Whether the text repeats the statement. `personal` says that all of it is about the user."""
        keys = [key for key in self.keys if has_word(text, key)]
        if not keys:
            return False
        if any(key in self.rare for key in keys):
            return True
        is_telling = len(self.keys) <= _FEW_KEYS
        if personal and is_telling and not all(map(is_everyday, keys)):
            return True
        for sentence in split_sentences(text):
            here = [key for key in keys if has_word(sentence, key)]
            others = [word for word in self.others if here and has_word(sentence, word)]
            if len(here) >= 2 or len(others) >= (1 if is_telling and len(self.others) <= _FEW_OTHERS else 2):
                return True
            if is_telling and any(_is_said_of_user(sentence, key) for key in here):
                return True
        return False

    def is_in_answer(self, answer: Message, text: str, question: str, conversation: str) -> bool:
        """The same for the assistant's message or a tool's result, whose `searchable_text` is `text`."""
        is_unasked = not any(has_word(question, key) for key in self.keys)
        is_later = conversation == self.conversation or (answer.at or NEVER) >= self.since
        if answer.tool_calls and is_unasked and is_later and len(self.keys) == 1:
            return has_word(text, self.keys[0])  # however common the word, the model had it from memory
        if not self.is_in(text, personal=is_unasked and is_later):
            return False
        is_prose = answer.role == "assistant" and not answer.tool_calls and len(text) > _SHORT_ANSWER
        if is_prose and conversation != self.conversation and not _ADDRESSES_THE_USER.search(text):
            # An article about Tampa does not say who lives there.
            found = [word for word in (*self.keys, *self.others) if has_word(text, word)]
            return len(found) > 1 or not found[0][0].isupper()
        return True


def clue_for(
    statement: str, *, keeping: str = "", names: bool = False, since: datetime = NEVER, conversation: str = ""
) -> Clue:
    """The clue to a statement, less the words of `keeping`. `names` says that its keys are names."""
    words = [word for word in stems(statement) if not has_word(keeping, word.text)]
    candidates = [word.text for word in words if word.can_be_key]
    keys = [word for word in candidates if not is_everyday(word)] or candidates
    rare = [key for key in keys if is_rare(key, among_many=len(keys) > _MANY_KEYS)]
    if any(key.isdigit() for key in rare):  # the number is the secret, and "locker" only its label
        rare = [key for key in rare if key.isdigit() or key[0].isupper()]
    elif len(keys) <= _FEW_KEYS:
        # Korean has no capitals to mark a name, and seldom a pronoun to show whom a word is said of.
        rare = [key for key in keys if names or key in rare or _is_korean_noun(key)]
    others = [word.text for word in words if word.text not in keys]
    return Clue(tuple(keys), tuple(rare), tuple(others), since, conversation)


def searchable_text(message: Message) -> str:
    """All of a message that a model may be sent: its text, calls, reasoning and file names."""
    pieces = [message.text, *(call.arguments for call in message.tool_calls)]
    for part in message.parts:
        if isinstance(part, Block):
            pieces.append(json.dumps(part.data, ensure_ascii=False))
        elif isinstance(part, File):
            pieces.append(part.filename)
    return _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), "\n".join(pieces)).strip()


def has_word(text: str, stem: str) -> bool:
    """Whether the text has the word in any of its forms."""
    return bool(_word_pattern(stem).search(text))


def _is_korean_noun(key: str) -> bool:
    return is_hangul(key) and len(key) > 1 and not is_everyday(key)


def _is_said_of_user(sentence: str, key: str) -> bool:
    found = _word_pattern(key).search(sentence)
    return bool(found and _lead_up().search(sentence[max(0, found.start() - 80) : found.start()]))


@cache
def _lead_up() -> re.Pattern[str]:
    return re.compile(rf"{_OF_THE_USER} (?:\S+ ){{0,{_WORDS_BETWEEN - 1}}}$", re.IGNORECASE)


@lru_cache(maxsize=512)
def _word_pattern(stem: str) -> re.Pattern[str]:
    word = re.escape(stem)
    if is_hangul(stem):
        ending = "" if len(stem) > 1 else "(?:[은는이가을를에도의]|[아어고]|(?![가-힣]))"
        return re.compile(rf"{word}{ending}" if len(stem) > 2 else rf"(?<![가-힣]){word}{ending}")
    if stem[0].isdigit():
        return re.compile(rf"(?<![\d.]){word}(?!\d)")
    if not stem.isascii():
        return re.compile(word, re.IGNORECASE)  # its script may have no spaces
    if stem[0].isupper() and is_everyday(stem.lower()):
        return re.compile(rf"(?<![A-Za-z]){word}(?![a-z])")  # the dog Max, but not "max speed"
    if len(stem) > _SHORT_WORD and (derived := re.fullmatch(rf"([a-z]{{5,}}?){_SUFFIX}", stem)):
        # "Pregnant" meets "pregnancy".
        return re.compile(rf"(?<![a-z]){derived[1]}{_SUFFIX}s?(?![a-z])", re.IGNORECASE)
    forms = rf"{re.escape(stem[:-1])}(?:y|ies|ic|ied)" if stem[-1] == "y" else rf"{word}(?:e?s|e?d|ing)?"
    return re.compile(rf"(?<![a-z]){forms}(?![a-z])", re.IGNORECASE)
