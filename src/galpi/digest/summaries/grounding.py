"""Which sentences of a model's summary are borne out by what it was given."""

import re
from collections.abc import Sequence

from galpi.digest.words import keys

LEAST_SHARE = 0.4  # of a sentence's words; the rest may be paraphrase
LEAST_JUDGED = 3  # words in a sentence
LEAST_REFUSED = 12  # words in a whole summary
_FIGURE = re.compile(r"\d{3,}")
_NAME = re.compile(r"(?<=[a-z가-힣,] )[A-Z][a-z]{2,}")
# What any summary may say about a conversation.
_NARRATION = keys("""user assistant conversation summary asked answered said mentioned discussed explained
    suggested recommended shared noted prefers plans decided agreed goal decision constraint open problem
    january february march april june july august september october november december monday tuesday
    wednesday thursday friday saturday sunday 사용자 어시스턴트 대화 요약 질문 답변 언급 논의 설명 제안 추천
    요청 선호 계획 결정 목표 제약 문제""")


def grounded(sentences: Sequence[str], given: str, *, strict: bool) -> list[str]:
    """Not `strict`, a summary that shares no words at all may stand: it may be in another language."""
    figures, known = set(_FIGURE.findall(f"{given} {given.replace(',', '')}")), keys(given)
    sentences = [text for text in sentences if figures.issuperset(_FIGURE.findall(text))]
    kept = [text for text in sentences if _is_borne_out(text, known)]
    judged = any(keys(text) & known for text in kept)
    return kept if judged or (strict and len(keys(" ".join(sentences))) >= LEAST_REFUSED) else sentences


def _is_borne_out(sentence: str, known: frozenset[str]) -> bool:
    if keys(" ".join(_NAME.findall(sentence))) - _NARRATION - known:
        return False
    words = keys(sentence) - _NARRATION
    return len(words) < LEAST_JUDGED or len(words & known) >= LEAST_SHARE * len(words)
