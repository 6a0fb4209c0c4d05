"""How much a passage is worth in a summary, and whether it leaves something open."""

import re
from math import sqrt

from galpi.text.memo import remembered
from galpi.text.patterns import Cues
from galpi.text.scorer import Scores, score_sentence
from galpi.text.size import utf8_size

FOREMOST = 10.0  # added for a decision or a change in the user's life; nothing else comes near it
MOST_ORDINARY = 5.0
_LIKELY = 0.3
_ASSISTANT_SHARE = 0.45
_USUAL_BYTES = 100

NUMBER = re.compile(r"[0-9][0-9]*(?:[,.:/-][0-9]+)*")
_CUES = {
    "name": Cues(
        english=r"[A-Z](?<=[a-z가-힣] .)(?<!Hey .)(?<!Hi .)(?<!Thanks .)(?<!I(?!\w))[\w-]+",
        korean=r"[A-Za-z]{2}(?=[가-힣])|(?<![가-힣])[가-힣]{2,} ?(?:님|씨|팀장|대리|과장)",
    ),
    "decision": Cues(
        english=(
            r"\b(?<!n't )(?<!not )(?<!n't yet )"
            r"(?:decided|agreed (?:to|on|that)|settled on|opted|(?:i|we) chose|made up my mind)\b"
            r"|\b(?:let'?s|(?:i|we)(?:'ll| will|'m|'re| am| are)) (?:just )?"
            r"(?:go(?:ing)? with|stick(?:ing)? (?:with|to)|use|take the|switch(?:ing)? to)\b"
            r"|\b(?:final|our|my) decision\b|\bdecision(?::| is)"
        ),
        korean=(
            r"기로 ?(?:했|함|하[였자고죠]|해|합|결|정|마음|맘)"
            r"|(?:결정|확정|결심)(?:했|함|하였|이야|입니다|!|$)|로 정[했함하]"
            r"|로 (?:하자|가자|할[게래]|갈[게래]|하겠|가겠|합시다|갑시다|하죠|가죠|결정|확정)|마음 ?먹었"
        ),
    ),
    "milestone": Cues(
        english=(
            r"\b(?:moved (?:to|in|out|house|back)|relocated|quit|resigned|retired|laid off|got fired"
            r"|graduated|broke up|split up|got (?:married|engaged|divorced|promoted|accepted)"
            r"|(?:got|started|landed|lost) (?:a|my|the) (?:new )?job|pregnant|gave birth|was born|adopted"
            r"|diagnosed|passed away|died|no longer|any ?more|gave up|switched to"
            r"|(?:bought|sold) (?:a|our|my|the) (?:house|flat|apartment|car))\b"
        ),
        korean=(
            r"(?:이사|퇴사|입사|이직|취직|취업|퇴직|은퇴|졸업|입학|합격|결혼|이혼|약혼|임신|출산|입양|입대"
            r"|전역|승진|계약|개업|폐업|입원|수술)[을를]? ?(?:했|함|해서|하였|하게 ?[됐되]|왔|옴|갔|받았)"
            r"|그만[뒀둠두]|관[뒀둠]|헤어[졌짐]|사귀기|돌아가셨|태어났|진단 ?받|옮겼|끊었|끊음|바꿨|바꿈"
            r"|바뀌었|무지개 ?다리"
        ),
    ),
    "constraint": Cues(
        english=(
            r"\b(?:goal is|plan(?:ning)? (?:is|to|on)|(?:i|we)(?:'d like| would like| want| need| have) to"
            r"|must (?!be\b|have|feel)|cannot|can't (?!wait|believe)|deadline|budget|due\b|limit|prefer"
            r"|allerg)"
            r"|^(?:never|always|do not|don't) (?!\w+ing)"
        ),
        korean=(
            r"목표|계획|예정|려고|[해내가]야|금지|반드시|절대|항상|정책|마감|예산|까지|선호|알레르기"
            r"|주십시오|주세요"
        ),
    ),
    "trouble": Cues(
        english=r"\b(?:problem|error|fail|bug|broke|stuck|unresolved|wrong|missing|(?:not|n't) work)",
        korean=r"문제|오류|에러|실패|고장|큰일|자꾸|안 ?[돼되됨]",
    ),
    "open": Cues(
        english=(
            r"\b(?:(?:i|we)(?:'ll| will)|let (?:you|me) know how|get back to|next (?:time|step)|to-?do"
            r"|remind me|still (?:need|have|not|open|wait|decid|think|un)|not sure|undecided|torn between"
            r"|whether|waiting|(?:n't|not) (?:yet )?(?:decided|heard)|yet\b|pending"
            r"|think (?:it over|about it)|later\b|tomorrow|look into|follow up|come back to"
            r"|pick (?:this|it) up|open question|remains? to)"
        ),
        korean=(
            r"아직|고민|모르겠|[할갈낼살]지 ?말지|[할갈낼살]까 ?말까|(?:[할볼줄올갈낼릴]|[을])[게께]"
            r"|(?<!알)(?<!좋)겠(?:습니다|어요)|나중에|다음에|담에|내일|기다리|기다려|알아[봐보]|미정|보류"
            r"|상의|생각해 ?[보볼봐]|(?:확인|조사|검토|진행|처리) ?중|[해내가봐]야 ?(?:[돼됨되해함하겠지])"
            r"|남았"
        ),
    ),
    "outcome": Cues(
        english=(
            r"\b(?:(?:has|have) (?:now )?been|i(?:'ve| have)|was|is now|are now) (?:successfully )?"
            r"(?:book|cancel+|updat|chang|refund|confirm|schedul|process|issu|upgrad|downgrad|add|creat|fil"
            r"|transferr)ed"
        ),
        korean=(
            r"(?:예약|접수|취소|환불|변경|확정|완료|요청|등록|주문)[을를이가]? ?"
            r"(?:했|됐|되었|하였|해 ?드렸)(?:습|어요|고)"
        ),
    ),
    "promise": Cues(
        english=(
            r"\b(?:i|we)(?:'ll| will) (?:get back|follow up|let you know|check|look into|contact|email|call"
            r"|send|wait)"
            r"|\b(?:pending|under review|still open|next step|next time|let me know (?:how|when|what))\b"
        ),
        korean=(
            r"(?:알려|연락|안내|보내|확인해) ?드(?:리겠|릴게)|(?:확인|조사|검토|처리) ?중|기다[릴리][게겠]"
            r"|알려 ?[줘주]"
        ),
    ),
}


@remembered
def weight_of(sentences: tuple[str, ...], question: str | None) -> float:
    """What a person's passage tells for its length. `question` is what it answers, if it needs that."""
    text = " ".join(sentences)
    scores = [score_sentence(sentence, question) for sentence in sentences]
    fact = max(score.fact for score in scores)
    worth = 0.3 + 3 * fact + _details(text)
    if _has("constraint", text) or _has("trouble", text):
        worth += 1
    worth = min(worth, MOST_ORDINARY) * _brevity(text)
    if text.endswith("?") and len(sentences) == 1:
        worth *= 0.6
    return FOREMOST + worth if any(map(_is_foremost, sentences, scores)) else worth


def _is_foremost(sentence: str, scores: Scores) -> bool:
    """Whether it states a decision, or a change in the user's life."""
    if sentence.endswith("?"):
        return False
    is_change = scores.fact >= _LIKELY and (scores.change >= _LIKELY or _has("milestone", sentence))
    return is_change or _has("decision", sentence)


def answer_weight(sentence: str) -> float:
    """The same for a sentence of the assistant's. Only what it got done comes near the user's words."""
    worth = min(0.3 + _details(sentence), MOST_ORDINARY) * _brevity(sentence) * _ASSISTANT_SHARE
    if is_outcome(sentence):
        return worth + 1.8
    return worth + 0.4 if is_promise(sentence) else worth


def is_outcome(sentence: str) -> bool:
    """Whether the assistant reports something done, such as a booking."""
    return _has("outcome", sentence)


def is_promise(sentence: str) -> bool:
    """Whether the assistant leaves something to be done, by itself or by the user."""
    return _has("promise", sentence)


@remembered
def is_open(text: str) -> bool:
    """Whether it promises, puts off, doubts or waits for something, or names a problem."""
    return _has("open", text) or _has("trouble", text)


def _details(text: str) -> float:
    """What its names and numbers add. A long number is an amount, a date or an id."""
    names = len(_CUES["name"].findall(text))
    numbers = sum(1.0 if len(number) > 2 else 0.5 for number in set(NUMBER.findall(text)))
    return 0.5 * min(names, 2) + min(numbers, 1.5)


def _brevity(text: str) -> float:
    return min(1.0, sqrt(_USUAL_BYTES / utf8_size(text)))


def _has(cue: str, text: str) -> bool:
    return bool(_CUES[cue].search(text.lower().replace("’", "'")))
