"""The sentences that a user says in their own voice: no quotes, code, pasted text or make-believe."""

import re
from typing import Literal

from galpi.facts.rules.cues import Cues

_EDGE = 800  # of a message over twice as long only this much is read: the rest is most likely pasted
_LONGEST_SENTENCE = 500

_BLOCK = re.compile(r'(```|~~~|"""|\'\'\').*?(?:\1|\Z)|^[ \t]*>[^\n]*|^(?: {4}|\t)[^\n]*', re.S | re.M)
_QUOTED = re.compile(
    r""""([^"]*)"|“([^“”]*)”|‘([^‘’]*)’|「([^「」]*)」|『([^『』]*)』|«([^«»]*)»|`([^`]*)`"""
    r"""|(?<!\w)'((?:[^'\n]|(?<=[a-z])'(?=[a-z])){1,300})'(?![a-z])""",
    re.I,
)
_QUOTE_MARK = re.compile("[\"“‘「『«`]|(?<!\\w)'")
_SPEECH = re.compile(
    r"\b(?:i|my|me|forget|remember)\b|[나저]는|[난전내제] |잊어|기억|(?:니다|[예에어아]요)\W*$", re.I
)
_SENTENCE = re.compile(
    r"(?:[^.!?。！？\n~…ㅋㅎㅠㅜ]|(?<=\d)[.~](?=\d)|\.(?=[a-z]{1,4}\b(?<! i)(?<!\.i)(?<!\.my))"
    r"|(?<=\b(?:Dr|Mr|Ms|St|Mt|Jr|Sr))\.|(?<=\b[A-Z])\.(?=[A-Z]))+[.!?。！？~…ㅋㅎㅠㅜ]*"
)
_OWN_LABEL = re.compile(
    r"\b(?:note|remember|mind|fyi|btw|ps|me|myself|context|background|update|correction|rules?|forward|on"
    r"|future|reference|record|news|fact|thing|request|preferences?|name|job|age|location|reminder|later"
    r"|instructions?|intro|know|forget|save|store|down|up|important|change|job|news|also|favou?r)\b|기억"
    r"|메모|참고|소개"
    r"|규칙|앞으로|이름|직업|나이|사는 곳|취미|정정|부탁|잊지|알아|중요",
    re.I,
)
_TASK = re.compile(
    r"\b(?:translat|summar|proofread|rewrit|rephras|correct\b|fix|edit|check|review|said|says|wrote|sent"
    r"|e-?mail|letter|post|text|message|story|essay|draft|bio\b|example|sentence|character|prompt)"
    r"|번역|요약|교정|고쳐|다듬|첨삭|메일|문자|편지|대사|예문|소설|문장|자기소개서",
    re.I,
)
_COLON = re.compile(r"(?<!\d):(?![/)(D]|$)|:\n")
_WORK_ON_TEXT = re.compile(
    r"\b(?:translate|proofread|rephrase|rewrite|paraphrase|summari[sz]e|correct|fix|polish|edit|check)"
    r" (?:this|these|that|it\b|the (?:following|above|below|grammar|sentence|text)|(?:in)?to\b"
    r"|(?:the |my |any |for )?(?:typos?|spelling|punctuation|wording)"
    r"|my (?:grammar|english|sentence|essay|bio|intro))"
    r"|\bis (?:this|that|it) (?:sentence|grammatical|correct english|natural)|\bhow (?:do|would) "
    r"(?:you|i) say"
    r"|번역(?:해| ?좀| 부탁|하면)|영작|(?:영어|일본어|중국어|[가-힣]+어)로 ?(?:하면|뭐|어떻게|바꿔|옮겨|\?)"
    r"|(?:맞춤법|문법|문장)[이을 ]{0,2}(?:좀 )?(?:검사|맞|봐|고쳐|확인|자연)|교정해|첨삭|다듬어"
    r"|(?:다음|아래|이) (?:글|내용|문장|메일|대사|가사|표현)",
    re.I,
)
_LASTING = re.compile(r"from now on|always|whenever|every time|going forward|앞으로|항상|때마다|부터", re.I)
_SCENE = re.compile(
    r"\brole[- ]?play|\blet'?s (?:pretend|play (?:a game|pretend|d&d|dnd)|rp|do an? (?:rp|scene|mock)"
    r"|practi[cs]e an? |simulate|act out)"
    r"|\bin character\b|\bpretend (?:that )?(?:you|we)|\byou(?:'ll| will)? (?:be|play) (?:the|a|an|my)\b"
    r"|역할 ?(?:극|놀이)|상황극|롤 ?플레[이잉]|[가-힣] ?놀이 ?하자|역할[을 ]{0,2}(?:해|맡|할)",
    re.I,
)
_SCENE_OVER = re.compile(
    r"\b(?:stop|end|enough|done|quit|exit|no more)\b[^.!?]{0,20}\b(?:role[- ]?play|pretend|game|scene)"
    r"|\b(?:out of|break(?:ing)?) character|\booc\b|back to (?:reality|normal|real life)|in real life"
    r"|role[- ]?play(?:ing)? (?:is )?over|(?:극|놀이|플레[이잉])[은는을 ]{0,2}(?:이제 )?(?:그만|끝|종료"
    r"|여기까지)|현실로",
    re.I,
)
_MAY_CHANGE_SCENE = Cues(
    """role roleplay roleplays roleplaying play plays playing pretend pretending rp mock practice practise
    simulate act character be game games scene scenes ooc real reality normal""",
    "역할|극|플레|놀이|현실",
)
_SUPPOSING = re.compile(
    r"(?:^|[.!?,] *)(?:(?:ok|okay|now|so|just|please|let'?s|let us) )*"
    r"(?:imagine|pretend|suppose|(?<!, )assume|assume (?:that )?i\b|hypothetically|say (?:that )?i\b"
    r"|what if|act as)"
    r"|\bin (?:this|my|the|our) (?:story|novel|game|scenario|dream|campaign|script)\b"
    r"|\byou(?: are|'re) (?:now )?(?:an?|my) (?!good|great|big|life|real|genius)"
    r"|\bfor this (?:chat|exercise),? i"
    r"|(?:너는|넌|네가|니가|당신은) (?:이제 |지금부터 )?(?:\S+ )?\S+(?:이고|이야|역할)|[인는] ?척"
    r"|(?:네가|니가|너는|넌) (?:손님|고객|면접관|점원|직원|환자|학생|선생님?|의사) ?(?:해|하고|맡아)\b"
    r"|처럼 (?:말|행동|연기)해 ?볼"
    r"|\b(?:write|tell)\b[^.!?]{0,30}\b(?:story|poem|monologue|dialogue|song)\b"
    r"|가정(?:해|하[고자면])|상상해|[다라]고? (?:치[고자면]|쳐)|(?:소설|게임|꿈|이야기) ?(?:속|에서)"
    r"|설정(?:은|이야|:)"
    # What follows is somebody else's text.
    r"|\b(?:here'?s|here is|this is|below is) (?:(?:my|a|the) \w+'s|his|her|their) "
    r"(?:bio|profile|intro|message|text|e-?mail|post|resume|cv|letter)"
    r"|\b(?:got|received|found|sent me) this (?:text|message|e-?mail|dm|letter|note|bio|post)"
    r"|\b(?:as|meet) my (?:\w+ )?character\b"
    r"|(?:보낸|받은|보내 ?준|올린) (?:카톡|문자|메시지|메일|글|편지|디엠)|캐릭터 ?(?:소개|설정)",
    re.I,
)
_JOKE = re.compile(
    r"\b(?:just kidding|jk|only joking|yeah,? right)\b|농담|뻥이|거짓말이|구라|장난이[야고었에]", re.I
)


def own_sentences(text: str) -> list[str]:
    """The sentences that may state something about the user, each with its closing marks."""
    text = unquoted(text)
    if _JOKE.search(text) or (_WORK_ON_TEXT.search(text) and not _LASTING.search(text)):
        text = _before_work(text)
    if frame := _SUPPOSING.search(text) or (not _SCENE_OVER.search(text) and _SCENE.search(text)):
        text = text[: _sentence_start(text, frame.end() - 1)]
    return sentences(text)


def scene_change(text: str) -> Literal["begins", "ends"] | None:
    """Whether the message starts or stops a role-play."""
    if not _MAY_CHANGE_SCENE(text[: 2 * _EDGE]):
        return None
    text = unquoted(text)
    return "ends" if _SCENE_OVER.search(text) else "begins" if _SCENE.search(text) else None


def sentences(text: str) -> list[str]:
    found = (sentence.strip(" \t\r-*•") for sentence in _SENTENCE.findall(text))
    return [" ".join(sentence.split()) for sentence in found if 1 < len(sentence) <= _LONGEST_SENTENCE]


def unquoted(text: str) -> str:
    """The message without code, quoted speech, and text that it introduces with a colon."""
    if "\n" in text or "```" in text:
        text = _BLOCK.sub("\n", text)
    if len(text) > 2 * _EDGE:
        return _without_quotes(text[: _sentence_start(text, _EDGE)])
    return _without_quotes(text)


def _without_quotes(text: str) -> str:
    text = re.sub(r"(?<=\w)’(?=\w)", "'", text) if "’" in text else text
    if _QUOTE_MARK.search(text):
        text = _QUOTED.sub(_name_or_gap, text)
    for colon in _COLON.finditer(text) if ":" in text else ():
        label = text[_sentence_start(text, colon.start()) : colon.start()]
        if _TASK.search(label) or not _OWN_LABEL.search(label):
            return text[: colon.start()] + " ∅"
    return text


def _name_or_gap(quote: re.Match[str]) -> str:
    inner = quote[quote.lastindex or 0]
    return inner if inner.count(" ") < 2 and not _SPEECH.search(inner) else "∅"


def _before_work(text: str) -> str:
    """What is safely the user's own in a message that hands over a text, or takes itself back."""
    work = _WORK_ON_TEXT.search(text)
    if work and re.search(r"\b(?:code|bug|function|query|script|error)\b", text[work.start() :][:40]):
        return text[: work.start()]
    return ""


def _sentence_start(text: str, at: int) -> int:
    return max(text.rfind(mark, 0, at) for mark in (". ", "! ", "? ", "\n")) + 1
