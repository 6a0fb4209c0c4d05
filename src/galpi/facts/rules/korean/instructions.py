"""Standing instructions in Korean."""

import re

from galpi.facts.rules.korean import words
from galpi.facts.rules.statement import INSTRUCTION, Statement, retracted
from galpi.facts.rules.topics import instruction, instruction_topic

_LASTING = re.compile(
    r"앞으로(?! (?:가|와|나[가와]|당|옮|이동|\d))|앞으론|(?:이제|지금|다음|담|오늘|다음번) ?부[터턴]"
    r"|이후로|향후|항상|언제나|매번|맨날|무조건|(?<![가-힣])늘 "
    r"|때마다|기본(?:적으로|으로|값)|디폴트|절대|다시는|다신 |모든 (?:답|대답|응답|대화|코드)"
    r"|(?:답변?|대답|응답)마다|더 ?이상|계속"
    r"|무슨 일이 있어도|어떤 경우에[도든]|[뭘뭐] \S+든지? "
)
_HABIT = re.compile(
    r"(?:[할줄쓸짤볼일]|[가-힣]을) ?(?:때는?|땐|때엔) |(?:물어보|물으|질문하|요청하|보내|말하|달라고 하"
    r"|부탁하|붙여넣으|틀리)면 "
)
PASSING = re.compile(
    r"오늘(?! ?부[터턴])|지금(?! ?부[터턴])|이번|요번|잠깐|잠시|일단|당분간|한 ?번만|여기서?[는만]"
    r"|이 ?(?:답변?|질문|글|메일|문장|코드|문제)|이[거건것]"
)
_REQUEST = re.compile(
    r"(?:줘|줘요|줘라|주세요|주세용|주라|줄래요?|주실래요|주십시오|주시겠어요|주길|주기"
    r"|주면 (?:좋겠\S+|돼요?)|주(?:셨|었)으면 \S+|줬으면(?: \S+)?"
    r"|[줄실] 수 있\S+|주시면 \S+|부탁\S*|바[람래라]|바랍니다"
    r"|[하쓰]세요|마|마라|마요|마세요|말아요?|말 것|말기|금지\S*"
    r"|[하쓰]자|할 것|하기|하도록(?: 해)?|해라|써라)$"
)
_BARE_COMMAND = re.compile(
    r"(?:해|써|끝내|맞춰|줄여|들어|바꿔|고쳐|붙여|달아|넣어|빼|보여|알려|적어|놔|지켜"
    r"|(?:으로|로|로만|게))$"
)
_ABOUT_REPLIES = re.compile(
    r"답|말[해하투씀]|설명|[쓰써]|적어|작성|표[시기]|붙[여이]|[달넣][아어지]|빼|보여|알려|정리|요약|번역"
    r"|코드|예[시제]|출처|근거|링크|비교|추천|사용|주석|단위|형식|포함|호칭|불러"
    r"|묻|물어|질문|사과|인사|언급|계산|기준|확인|고쳐|교정|생략|제시|첨부|안내|칭찬|농담|스포|짜"
    r"|[로게] ?(?:해|줘)"
)
_REPLIES_ARE = re.compile(r"(?:답변|대답|응답|답|말투)[은는] ")
_WISH = re.compile(r"(?:답변|대답|설명)[을를이가]? (?:더 )?(?:선호|좋아)")
_LIFTED = re.compile(r"(?:이제|이젠|앞으로|다시|더 ?이상).*(?:[어아해써여]도 (?:돼|됩|괜찮)|필요 ?없)")
_FORECAST = re.compile(
    r"(?:전망|계획|일정|미래|운세|추세|날씨|방향|진로)\S* (?:좀 )?(?:알려|말해|예측|짜|세워|정리|추천|설명)"
)
_OLD_CHOICE = re.compile(r"\S+(?<!지) (?:말고|대신에?) ")

_FROM_NOW = re.compile(r"앞으[로론]|(?:이제|다음)부[터턴]")
# After the word for "always": a request for advice on a habit, not a rule for replies.
_FOR_ADVICE = re.compile(
    r"[는을할] (?:방?법|이유|것|거|\S+ (?:좀 )?(?:추천|알려))|[은는을할]지|[는은한인]데 |니까 "
)


def trimmed(sentence: str) -> str:
    return re.sub(r"[^\w)+#%]+$", "", re.sub(r"[ㄱ-ㅣ]+", "", sentence))


def instructions(sentence: str) -> list[Statement]:
    text, asks = trimmed(sentence), "?" in sentence
    lasting = _LASTING.search(text) or _HABIT.search(text) or _REPLIES_ARE.match(text)
    topic = instruction_topic(text) if lasting or "이제" in text or "이젠" in text else None
    wish = not asks and _WISH.search(text)
    if not (lasting or topic or wish) or PASSING.search(text):
        return []
    if topic and topic != "tone" and _LIFTED.search(text):
        return [retracted(f"{INSTRUCTION}.{topic}")]
    standing = wish or (_is_command(text, topic, asks=asks) and (topic or _is_about_replies(text, lasting)))
    return [instruction(_OLD_CHOICE.sub("", text))] if standing else []


def _is_command(text: str, topic: str | None, *, asks: bool) -> bool:
    if words.ASKING.search(_HABIT.split(_LASTING.sub("", text))[-1]) or _FORECAST.search(text):
        return False
    if _REQUEST.search(text):
        return True
    # With no 줘, "써" is also "I write" and "she writes".
    first = text.split()[0]
    of_someone = first in words.ME - {"내가", "제가"} or (
        words.SOMEONE.fullmatch(first) and first[0] not in "너넌네니"
    )
    if asks or of_someone or not (topic or re.search("답|앞으로|부[터턴]|형식|표기|[로게]$", text)):
        return False
    return bool(_BARE_COMMAND.search(text) or (topic and _LIFTED.search(text)))


def _is_about_replies(text: str, lasting: re.Match[str] | None) -> bool:
    if not lasting or _FOR_ADVICE.search(text, lasting.end()) or re.search(r"앞으로의|향후 \S+ |계속", text):
        return False
    if lasting.re is _HABIT and re.search(r"(?:때는?|땐|때엔) .*(?:추천|알려|뭐)", text):
        return False
    return bool(_ABOUT_REPLIES.search(text) or _FROM_NOW.match(text))
