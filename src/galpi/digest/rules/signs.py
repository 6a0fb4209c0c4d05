"""Signs that a fact is out of date. They are looked for in lower case, with § for the fact's value."""

import re
from typing import NamedTuple

from galpi.digest.rules.cues import Cues

# The sentence tells of nothing that has happened: it wishes, plans or asks.
UNSETTLED = re.compile(
    r"\b(?:if|unless|will|would|should|could|might|maybe|want|wish|hope|plan\w*|think(?:ing)? (?:of|about)"
    r"|consider\w*|going to|about to|next|soon|tomorrow|almost|nearly|dream\w*)\b|'ll"
    r"|^(?:please )?(?:find|show|tell|write|list|recommend|suggest|explain|help)\b"
    r"|싶|싫어$|예정|고민|계획|생각|려고|[할갈올둘] ?(?:까|거|것|지|때|래)|내년|내일|다음 ?[주달]|뻔"
    r"|[하가오두으다라]면(?!서)|(?:추천|알려|찾아|설명)\S* ?(?:줘|주세요)$"
)
FOR_A_WHILE = re.compile(
    r"\b(?:today|tonight|this (?:morning|afternoon|evening|once|time|one)|trip|vacation|holiday|conference"
    r"|visit\w*|hotel|by mistake|for (?:now|an? (?:while|bit|day|week)|the (?:day|week\w*)))\b"
    r"|오늘|이번만|잠깐|잠시|당분간|여행|출장|휴가|실수로"
)
LONG_AGO = re.compile(r"years? ago|\bin (?:19|20)\d\d|\bwhen i\b|\bonce\b|년 ?전|예전|옛날|적[이도]? 있")
OF_OTHERS = re.compile(
    r"\b(?<!with a )(?<!with my )(?<!to a )(?<!to my )(?:he|she|they(?! \w+ me\b)|his|her|their|you|your"
    r"|friends?|sister|brother|mom|mum|mother|dad|father|parents?|son|daughter|wife|husband|partner|boss"
    r"|manager|colleague|coworker|neighbou?r|(?:our|my|the) (?:office|company|team|shop))\b"
)
NOW = re.compile(
    r"\b(?:now|these days|nowadays|going back|since|ended up)\b|이[제젠]|요[즘새]|지금은|[온된] 지 "
)

_ANY_MORE = "any ?(?:more|longer)"
_THE = r"(?:(?:the|my|our|an?|on|with|of|in|at|from|to|for|being|using|doing|learning|all) )*"
_NO_NOUN_FOLLOWS = (
    r"(?= ?(?:$|[^\w '’]|(?:and|but|so|for|in|to|with|after|until|at all|as|i|since|because|behind|now|last"
    r"|this|a|yesterday|\w+ly|\w+ ago|any|these days|job|thing|lessons|account)\b))"
)
_GIVEN_UP = (
    r"(?:그만[두뒀둔]|관[두뒀둔]|접[었은]|끊[었은]|때려[치쳤]|포기(?:했|함|$)|중단했|처분|팔[았고]|해지[했함]"
    r"|탈퇴|떠났|떠난 지|질렸|손 ?뗐|안 \S+ 지 |무지개 ?다리|하늘나라|죽었|다른 \S+ 보냈)"
)
ENDED = re.compile(
    r"\b(?<!never )(?<!n't )(?<!not )(?:no (?:more|longer(?: \w+)?)|former|ex|was an?|(?<=i )lived|last day"
    r"|used to (?:be|live|work|use|have|like|love)|(?:never|not|\w+n't) (?:been|lived|worked|used|touched)"
    r"|left|quit being|stopped|g[ai]ven? up|dropped|ditched|abandoned|sold|cancell?ed|uninstalled|replaced"
    r"|swapped|traded|rehomed|done being|gone off|goodbye|(?:moved|walked|switched|got) (?:out|away|off))"
    rf" {_THE}§{_NO_NOUN_FOLLOWS}|\bput {_THE}§ (?:down|to sleep)|(?:my|our) § (?:died|passed away)"
    rf"|(?:\bnot|n't do) (?:really )?{_THE}§ (?:job )?(?:now|{_ANY_MORE}|these days)"
    r"|§(?: days| thing| job| career| phase)? (?:(?:is|are) (?:over|history|behind me|no more)"
    r"|did(?: not|n't) last|let me go|laid me off|fired me|closed down|went under)"
    rf"|§(?: 일| 생활| 공부| 집)?(?:[은는] (?:\S*[^을를 ] ){{0,3}}?|[을를이가]? (?:\S+에 )?){_GIVEN_UP}"
    r"|§ (?:생활|일|집)[은는을] .*정리했|§\S* 살 때|전직 §|§[은는] (?:이[제젠]|더는|더 ?이상) (?:안|못|그만)"
    r"|(?:이[제젠]|더는|더 ?이상) §\S* (?:사람 )?(?:안|못|그만|아[니님])"
)
# Giving up a food says nothing against an allergy, so these end only in so many words.
CURED = re.compile(
    r"(?:outgr[eo]wn?|no longer|never|not|cured of) (?:\w+ )?(?:allergic to §|§ allergy)"
    r"|§ ?알[레러][르지]기?\S* (?:\S+ )?(?:없어졌|사라졌|나았|아니)"
)
LIFTED = re.compile(
    r"\b(?:enough|tired of|no need for|no more|drop|stop with|(?:not|\w+n't) need) (?:the )?(?:\w+ )?§"
    r"|(?:go|switch) back to|(?:is|are)(?: not|n't) (?:working|helping)|(?:fine|ok|okay) (?:now|again)"
    r"|you can .* (?:again|now)|그만|원래대로|돌아가자|§\S* (?:이제 |좀 )*(?:불편|별로)"
    r"|이[제젠] (?:됐|\S+도 돼)|다시 \S+ ?\S*자$"
)
RETHOUGHT = re.compile(r"\b(?:now|again|back|instead|any ?(?:more|longer))\b|이[제젠]|다시|역시|낫[겠다]")
# With no subject of its own, this is about whatever the user said last.
THAT_IS_OVER = re.compile(
    r"(?:\w+, )?(?:that(?:'s| is| has)? (?:out of date|outdated|no longer (?:true|the case)|changed"
    r"|used to be true|not (?:true|the case) any ?(?:more|longer))|not any ?(?:more|longer)$"
    r"|i(?:'m| am)? (?:not|do not|don't) (?:do|doing) that (?:now|any ?(?:more|longer)))"
    r"|(?:아 )?(?:그[건거게] (?:이제 아니|옛날|예전)|(?:지금은|이[제젠]는?) 아[니닙]\S*$)"
)


class Topic(NamedTuple):
    """The ways to speak of a slot without naming its value."""

    touched: re.Pattern[str]
    ended: re.Pattern[str]


def _topic(touched: str, ended: str) -> Topic:
    return Topic(re.compile(f"{touched}|{ended}"), re.compile(ended))


_I = r"(?:^|\b(?:i|we)(?:'ve|'m| have| am)? )(?:just |finally |recently )?"
_NO_JOB = (
    rf"{_I}(?:(?:got|was|been) (?:laid off|fired|sacked|let go|made redundant)|between jobs"
    r"|resigned|handed in my (?:notice|resignation)|lost my job)|(?:^|나 |(?:회사|직장)\S* )[잘짤]렸"
    r"|해고 ?[당됐]|권고 ?사직|(?:회사|직장)\S* 때려[치쳤]"
    r"|사[표직]서?를? ?[내냈]|백수[야다예입됐]|퇴[사직] ?(?:했|함|하고|한 지)"
)
_NO_TRADE = (
    rf"{_I}(?:retired(?! (?:my|the|an?) )|(?:chang|switch)ed careers)"
    r"|(?:은퇴|전역|제대)(?:했|함|하고|한 지)|정년 ?퇴|진로를? ?[틀바]"
)
_WORK = (
    r"new (?:job|career|role)|laid off|layoffs|(?:hired|made) me|promot|freelanc|unemployed|job.?hunt"
    r"|[이전구]직|승진|폐업|프리랜서|쉬(?:는 중|고 있)"
)
TOPICS = {
    "home": _topic(
        rf"{_I}moved(?! (?:the|my|our|an?|it|on|some|all|into an?)\b)|\bthe move\b|since moving"
        r"|\bmoved in\b|relocat|unpack|sold (?:the|my|our) house"
        r"|(?:my|our) (?:new (?:home|house|flat|apartment|place)|(?:new )?address)"
        r"|\b(?:living|settled) (?:in|out)|이사(?!님|회)|귀[농촌국]|전입|발령|정착|거처|(?:새 ?|신혼)집"
        r"|짐.* [싸쌌]|[도시]민 ?[된됐이]",
        rf"{_I}(?:emigrated|moved (?:away|abroad))|이민 ?[왔갔]",
    ),
    "employer": _topic(
        _WORK, rf"{_NO_JOB}|{_NO_TRADE}|my new (?:company|employer)|started a new job|새 (?:회사|직장)"
    ),
    "job": _topic(f"{_WORK}|{_NO_JOB}", _NO_TRADE),
    "diet": _topic(r"\b(?:meat|dairy)\b|고기", r"(?:started|back to) eating meat|다시 고기를? 먹"),
    "relationship": _topic("divorc|broke up|separated|wedding", r"(?:the|my|our) divorce (?:was|is|came)"),
    "age": _topic(r"\bmy (?:\w+ )?birthday|내 생일", r"had my \d\d\w\w birthday"),
}
STUDENT, GRADUATED = re.compile("student|학생|원생"), re.compile(rf"{_I}graduated|졸업[했함]")
# A message with none of these can bear on a fact only by naming its value.
MAY_TOUCH = Cues(
    """moved move moving relocated relocating emigrated unpacked unpacking new address sold living settled
    laid layoffs fired sacked let redundant jobs resigned notice resignation lost retired careers
    promoted promotion hired made freelance unemployed hunting meat dairy divorce divorced broke
    separated wedding birthday graduated now days nowadays since ended again back instead anymore""",
    "이[사민직제젠]|귀[농촌국]|전[입역직]|발령|정착|거처|새 ?[집회직]|신혼집|짐|[도시]민|[잘짤]렸|해고|백수"
    "|사[표직]|퇴|폐업|구직|프리랜서|쉬[는고]|제대|진로|승진|고기|생일|졸업|요[즘새]|지금은|[온된] 지|그만"
    "|원래대로|불편|별로|다시|역시|낫",
)
