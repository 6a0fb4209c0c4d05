"""The words of a text that carry its subject."""

import re

from galpi.facts.rules.statement import word_set

_WORD = re.compile(r"[가-힣]+|[^\W_가-힣]+(?:[.'+#-][^\W_가-힣]+|[+#]+)*")
_PARTICLE = re.compile(
    r"(?:(?<=..)(?:에서는?|에게|한테|으로는?|이랑|부터|까지|처럼|보다|[이인]?(?:에요|예요|가요|야)|입니다"
    r"|인데|[은이가을에의도만로와과랑])|(?<=.)[는를])$"
)
_KOREAN_VERB = re.compile(
    r"(?:[어아해네나까세죠래게]요|니다|니까|[했었았겠]어|는데|[하되]는|[하되]면|해서|[하했]고|줘|할까|을까"
    r"|인가|는지)$"
)
_EMPTY = word_set("""a an the and or but if so of to in on at by for with from as about into than then
    that this these those it its it's is are was were be been being am do does did done have has had i
    i'm i've i'd i'll me my we our us you your you're he she they them their his her what what's which
    who whom when where why how can could would should will may might must not no yes don't doesn't
    there here that's too also just very really some any all more much many one ones please tell give
    show explain know want need like get got let let's thanks thank ok okay hi hello hey same again else
    나 난 내 내가 나는 저 전 제 제가 저는 너 우리 그 이 그거 그건 그게 이거 이건 이게 저거 거기 여기
    그럼 그러면 그리고 근데 그런데 그래서 뭐 뭐야 뭔가요 뭐예요 무엇 무슨 어떤 어떻게 어때 어디 언제
    누구 왜 몇 얼마 얼마나 얼마야 좀 더 또 다 잘 안 못 수 것 거 건 게 때 등 및 대해 대한 알려 있어 있는
    없어 같아 돼 해 할 한 하는 있나 은 는 가 을 를 에 의 도 로 와 과 랑 에서 으로 이야 야 네 응 안녕
    고마워 며칠""")


def content_words(text: str) -> list[str]:
    """In order, each once, as written but for Korean particles."""
    stems = (word if word.isascii() else _stem(word) for word in _WORD.findall(text))
    return list(dict.fromkeys([stem for stem in stems if stem and stem.lower() not in _EMPTY]))


def _stem(word: str) -> str:
    return "" if word in _EMPTY or _KOREAN_VERB.search(word) else _PARTICLE.sub("", word)


def keys(text: str) -> frozenset[str]:
    """Content words cut short, so that "allergy" meets "allergic" and 이사했어 meets 이사."""
    return frozenset(
        word[:2] if "가" <= word[0] <= "힣" else word.lower().removesuffix("s")[:5]
        for word in content_words(text)
    )


def mentions(text: str, phrase: str) -> bool:
    """Whether a word of the text starts with the phrase; both are `plain`. Only an ending may follow it."""
    return phrase in text and bool(re.search(rf"(?<!\w){re.escape(phrase)}(?:e?s)?(?![a-z0-9])", text))
