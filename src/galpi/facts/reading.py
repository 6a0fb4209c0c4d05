"""What a burst of a user's messages states: explicit acts by rule, and all else by the scorer."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from galpi.facts.acts import changes, instructions, remembering
from galpi.facts.acts.rule import first_match
from galpi.facts.bursts import Burst
from galpi.facts.forgetting.requests import without_requests
from galpi.facts.records import FactRecord
from galpi.facts.subjects import is_vital
from galpi.messages.message import Message
from galpi.session.records import NEVER
from galpi.text.own_words import Sentence, announces_text, own_sentences, own_sentences_of_burst
from galpi.text.scorer import score_sentence
from galpi.text.statements import statements_in

LONGEST_ACT = 400  # characters
_LONGEST_GO_AHEAD = 120  # characters; a longer reply has done the work already
_LEAST_SCORE = 0.3
_REFERRED_TO = 2  # the sentences that a lone "remember that" covers


def facts_in(burst: Burst, conversation: str, previous: Callable[[], Message | None]) -> list[FactRecord]:
    """The facts, in order. `previous` gives the user's message before the burst."""
    texts = [without_requests(message.text) for message in burst.messages]
    question = burst.question.text if burst.question else None
    sentences = [s for s in own_sentences_of_burst(texts, question) if len(s.text) <= LONGEST_ACT]
    acts, used = _acts(burst.messages, sentences, previous)
    for sentence in used:
        text = texts[sentence.message]
        texts[sentence.message] = text[: sentence.start] + "\n" * len(sentence.text) + text[sentence.end :]
    stated = list(_statements(burst, texts, question))
    unused = [sentence for sentence in sentences if sentence not in used]
    found = [*acts, *stated, *_missed(burst.messages, unused, stated)]
    if found and _is_handed_over(burst, previous):
        found = acts if len(sentences) == 1 else []

    by_position = {message.position: message for message in burst.messages}
    found.sort(key=lambda fact: (fact.position, by_position[fact.position].text.find(fact.text)))
    return [
        replace(_with_topic(fact), conversation=conversation, order=order) for order, fact in enumerate(found)
    ]


def likeliest_fact(message: Message, conversation: str) -> FactRecord | None:
    """The sentence most like a fact, in a message that is known to have stated one."""
    scored = [
        (score_sentence(text), text) for text in own_sentences(message.text) if len(text) <= LONGEST_ACT
    ]
    if not scored or max(scored)[0].fact < _LEAST_SCORE:
        return None
    scores, text = max(scored)
    fact = replace(_fact(message, text), score=round(scores.fact, 2), change=round(scores.change, 2))
    return replace(_with_topic(fact), conversation=conversation)


def _is_handed_over(burst: Burst, previous: Callable[[], Message | None]) -> bool:
    """Whether it is the text that the user announced a turn earlier, and the bot has only asked for."""
    if not burst.question or len(burst.question.text) > _LONGEST_GO_AHEAD:
        return False
    earlier = previous()
    return earlier is not None and announces_text(earlier.text)


def _acts(
    messages: Sequence[Message], sentences: list[Sentence], previous: Callable[[], Message | None]
) -> tuple[list[FactRecord], list[Sentence]]:
    """The requests to remember and the standing instructions, and the sentences that they take up."""
    facts: list[FactRecord] = []
    used: list[Sentence] = []
    for index, sentence in enumerate(sentences):
        message = messages[sentence.message]
        if sentence in used:
            continue
        if first_match(remembering.ALONE, sentence.text):
            before = [s for s in sentences[:index] if s not in used][-_REFERRED_TO:]
            meant = before or sentences[index + 1 :][:_REFERRED_TO]
            notes = [(messages[s.message], s.text) for s in meant]
            if not meant and (earlier := previous()):
                notes = [(earlier, text) for text in own_sentences(earlier.text)[-_REFERRED_TO:]]
            facts += _remembered(message, notes)
            used += [sentence, *meant]
        elif request := first_match(remembering.WITH_NOTE, sentence.text):
            start, end = request.span("note") if "note" in request.groupdict() else (0, len(sentence.text))
            facts += _remembered(message, [(message, sentence.text[start:end].rstrip("?"))])
            used.append(sentence)
        elif first_match(instructions.STANDING, sentence.text):
            facts.append(replace(_fact(message, sentence.text), instruction=True))
            used.append(sentence)
    return facts, used


def _remembered(request: Message, notes: list[tuple[Message, str]]) -> list[FactRecord]:
    """One fact of all the notes, since the second may lean on the first. A question is nothing to keep."""
    notes = [(source, text) for source, text in notes if not text.endswith("?")]
    if not notes:
        return []
    text = " ".join(text for _, text in notes)
    fact = _fact(request, text)
    fact.asked = True
    fact.instruction = bool(first_match(instructions.STANDING, text))
    fact.change = score_sentence(text).change
    fact.also_quotes = tuple(sorted({source.position for source, _ in notes} - {request.position}))
    return [fact]


def _statements(burst: Burst, texts: list[str], question: str | None) -> Iterator[FactRecord]:
    for statement in statements_in(texts, question, is_vital):
        fact = _fact(burst.messages[statement.main], statement.text)
        fact.score = round(statement.score, 2)
        fact.change = round(statement.change, 2)
        fact.also_quotes = tuple(
            burst.messages[n].position for n in statement.messages if n != statement.main
        )
        if statement.question and burst.question:
            fact.question = statement.question
            fact.question_at = burst.question.position
        yield fact


def _missed(
    messages: Sequence[Message], sentences: list[Sentence], stated: list[FactRecord]
) -> Iterator[FactRecord]:
    """Plain statements and changes that the scorer passed over."""
    for index, sentence in enumerate(sentences):
        if index and not sentence.text.isascii():  # in Korean, its subject may be in an earlier sentence
            continue
        is_kept = any(
            sentence.text.rstrip(".! ") in fact.text or fact.text in sentence.text for fact in stated
        )
        if not is_kept and first_match([*changes.PLAIN.values(), *changes.CHANGES.values()], sentence.text):
            yield _fact(messages[sentence.message], sentence.text)


def _with_topic(fact: FactRecord) -> FactRecord:
    """Note the one topic that it has, if any, and the topics that it plainly changes."""
    if fact.instruction:
        topics = [topic for topic, rule in instructions.TOPICS.items() if rule.search(fact.text)]
        if len(topics) == 1:
            return replace(fact, topic=topics[0], ends_topics=(topics[0],))
        return fact
    if fact.question:
        return fact
    ended = tuple(topic for topic, rule in changes.CHANGES.items() if rule.search(fact.text))
    topic = next((topic for topic, rule in changes.PLAIN.items() if rule.search(fact.text)), "")
    return replace(fact, topic=topic, ends_topics=ended, change=1.0 if ended else round(fact.change, 2))


def _fact(message: Message, text: str) -> FactRecord:
    return FactRecord(
        text=text,
        at=message.at or NEVER,
        position=message.position,
        message=message.id,
        speaker=message.name or "",
    )
