"""Recognising a direct request to forget, in the user's own voice."""

import re
from typing import Literal, NamedTuple

from galpi.facts.acts.rule import Rule, first_match
from galpi.messages.message import Message
from galpi.text.patterns import lazy_pattern
from galpi.text.sentences import split_sentences

LONGEST_MESSAGE = 600  # characters; in a longer message, the words are most likely pasted
_MOST_WORDS_ASIDE = 3  # beside a request, such as "Oh, sorry", before they count as saying more

# "previous" is the message before. "dismissal" and "joke" take back only a fact that it stated.
# A "topic", as in "Forget Anki", counts only if it is the whole message and a fact has it.
Scope = Literal["everything", "conversation", "named", "previous", "topic", "dismissal", "joke"]


class Request(NamedTuple):
    """What a message asks to have forgotten."""

    scope: Scope
    what: str  # the words that name it
    before: str  # what else the message says
    after: str
    may_be_a_task: bool  # for the application too, which may need more turns for it

    @property
    def says_more(self) -> bool:
        return len(f"{self.before} {self.after}".split()) > _MOST_WORDS_ASIDE


# Nearly all messages are ruled out by this alone.
_CUE = lazy_pattern(
    r"forget|remember|unlearn|delet|eras|remove|wipe|clear|scratch|disregard|ignore|never (?:said|told)"
    r"|kidding|joking|joke|jk|lied|back|잊|기억|저장|지워|삭제|초기화|취소|농담|장난|뻥|거짓말|걸로|것으로"
)

_LEAD = (
    r"(?:please|pls|oh|ok|okay|actually|just|now|wait|no|so|and|also|but|hey|nah|nvm|oops|sorry|btw|lol"
    r"|haha|kindly"
    r"|never ?mind|on second thoughts?|go ahead and|(?:can|could|would|will) you|you (?:can|should)"
    r"|i(?: want| need|'d like| would like) you to)"
)
_TRAIL = r"(?: (?:please|pls|thanks|now|too|then|completely|entirely|permanently|for me|as well|ok|lol))*"
_SAID = r"i(?:'ve| have)?(?: just| ever)? (?:said|told you|mentioned|shared|wrote|typed)"
_KNOWN = r"you(?:'ve| have)? (?:know|remember|learned|learnt|stored|saved|have)"
_FROM_MEMORY = r"(?:from|in|out of) (?:your |my )?(?:memory|memories|records?|profile)"
_DETAIL = (
    r"(?:(?:home |old |previous |e-?mail )?address|location|(?:real |full |last )?name|age|birthday"
    r"|date of birth|(?:phone|mobile) number|(?:personal )?(?:data|info(?:rmation)?|details))"
)
_KOREAN_DETAIL = (
    r"(?:(?:집 ?|예전 |이메일 )?주소|이름|나이|생일|생년월일"
    r"|(?:전화|휴대폰) ?번호|연락처|(?:개인 ?)?정보)"
)
_KOREAN_LEAD = r"(?:(?:아|어|음|아니|아니다|아냐|참|그냥|제발|이제|근데|그리고|미안|잠깐|역시|일단) )*"
_KOREAN_PLEASE = r" ?(?:줘요?|주세요|주라|줄래요?|주실래요|주십시오|주시겠어요|줄 수 있\S+|줬으면 \S+)"
_KOREAN_SAID = r"(?:말한|말했던|한|했던|얘기한|알려 ?준|보낸|말씀드린)"
_KOREAN_THING = r"(?:거|것|건|걸|말|얘기|얘긴|이야기|내용|정보|기억)"
_KOREAN_ALL = r"(?:(?:전부|싹|모두) 다|다|전부|모두|싹|몽땅)"

# A personal detail, with no word of where it is to be deleted from. That may be the application's records.
DELETIONS = (
    Rule(
        pattern=rf"^(?:{_LEAD} )*(?:delete|erase) (?P<what>my {_DETAIL}){_TRAIL}$",
        matches=("Please delete my address", "Can you erase my phone number"),
        rejects=("Delete my address from the order", "Delete my address book", "Delete my email"),
    ),
    Rule(
        pattern=rf"^{_KOREAN_LEAD}(?P<what>[내제] ?{_KOREAN_DETAIL}[은는을를도]?) (?:좀 )?"
        rf"(?:지워|삭제해)(?:{_KOREAN_PLEASE})?$",
        matches=("내 주소 지워 줘", "제 전화번호는 삭제해 주세요"),
        rejects=("내 주소록 지워 줘", "주문서에서 내 주소 지워 줘"),
    ),
)
# Each matches a whole clause, and captures `what` is to go.
COMMANDS = (
    Rule(
        pattern=rf"^(?:{_LEAD} )*(?:forget|unlearn|stop remembering|(?:do not|don'?t|no need to) remember"
        rf"|i (?:do not|don'?t) want you to remember|i'd rather you (?:not|didn't) remember"
        rf"|pretend i never (?:said|told you)) (?P<what>.+?)(?: {_FROM_MEMORY})?{_TRAIL}$",
        unless=r"\bfor (?:now|a (?:moment|second|minute|bit))$",
        matches=("Forget where I live", "could you please forget that", "Don't remember my age"),
        rejects=(
            "Don't forget to call",
            "I forget names",
            "I want to forget everything",
            "He said forget it",
            "Forget my diet for now",
        ),
    ),
    Rule(
        pattern=rf"^(?:{_LEAD} )*(?:delete|erase|remove|wipe|clear|(?:do not|don'?t) (?:save|store|keep)) "
        rf"(?P<what>.+?(?= {_FROM_MEMORY})|.*(?:{_SAID}|{_KNOWN}).*?|your memor.+?|everything about me)"
        rf"(?: {_FROM_MEMORY})?{_TRAIL}$",
        matches=("Remove my address from your memory", "Delete everything you know about me"),
        rejects=("Delete my account", "Remove my name from the list", "Clear everything"),
    ),
    *DELETIONS,
    Rule(
        pattern=rf"^{_KOREAN_LEAD}(?P<what>.*?) ?(?:좀 |그냥 )?(?:(?:잊어|잊어 ?버려){_KOREAN_PLEASE}"
        rf"|잊으세요|잊어 ?버리세요|잊어라|잊어도 돼요?|기억하지 ?(?:마|마세요|말아{_KOREAN_PLEASE})"
        r"|기억 ?(?:안 했으면|하지 않았으면) \S+"
        rf"|(?:못 ?들은|안 ?들은) ?(?:걸|것으)로 ?(?:해|해{_KOREAN_PLEASE}|하세요))$",
        matches=("내 이름은 잊어 줘", "아 그건 잊어주세요", "방금 한 말 기억하지 마"),
        rejects=("다 잊어버리고 싶어", "잊지 마", "잊어 달라고 했어", "우산을 잊어버렸어"),
    ),
    # Without "please", the same form also says "I keep forgetting".
    Rule(
        pattern=rf"^{_KOREAN_LEAD}(?P<what>.*{_KOREAN_THING}[은는도]?(?: {_KOREAN_ALL})?|[내제] .+) "
        r"(?:잊어|잊어 ?버려)$",
        unless=r"자꾸|자주|맨날|항상|계속|금방|가끔|매번|잘 |(?:^| )(?:난|나는|전|저는) |\S[이가] .*[을를] ",
        matches=("그건 잊어", "내 주소 잊어버려"),
        rejects=("난 그런 거 잘 잊어버려", "내 비밀번호 자꾸 잊어버려"),
    ),
    Rule(
        pattern=rf"^{_KOREAN_LEAD}(?=.*(?:기억|얘기|[내제] 정보 .*다|메모리에서"
        rf"|{_KOREAN_SAID} ?{_KOREAN_THING}"
        r"|[나저]에 ?[대관]한))"
        rf"(?:(?:네 |너의? )?(?:기억|메모리)에서 )?(?P<what>.*?) ?(?:(?:네 |너의? )?(?:기억|메모리)에서 )?"
        rf"(?:좀 )?(?:지워|삭제해|초기화해)(?:{_KOREAN_PLEASE})?$",
        matches=("내 주소 기억에서 지워 줘", "방금 한 말 삭제해", "나에 대한 기억 다 지워주세요"),
        rejects=("이 파일 지워 줘", "내 계정 삭제해 주세요"),
    ),
)

# What a command's `what` means. If none of these matches, it names something.
SCOPES: dict[Scope, Rule] = {
    "everything": Rule(
        pattern=rf"^(?:(?:absolutely )?(?:everything|anything|all|what(?:ever)?|all (?:of )?(?:the )?\w+)"
        rf"(?: that)?(?:(?: {_KNOWN}| {_SAID})? (?:about|on|of) (?:me|myself)|(?<!what) (?:{_KNOWN}|{_SAID}))"
        r"(?: so far)?|(?:all )?(?:about )?me|who i am"
        r"|(?:all )?(?:of )?(?:my (?:personal )?(?:data|info\w*|details|profile)|your memor\w+(?: \w+ me)?)"
        rf"|(?:지금까지 )?(?:[나저]에? ?(?:대한|관한|대해서?|관해서?|관련된?)(?: 알고 있는| 아는| 기억하는)?"
        rf"(?: 모든)?(?: ?{_KOREAN_THING})?|[내제] ?(?:모든 )?(?:개인 ?)?(?:정보|프로필|데이터)"
        r"|(?:모든 )?기억"
        rf"|[내제]가 {_KOREAN_SAID} {_KOREAN_THING}(?=.? {_KOREAN_ALL}))[은는을를도]?(?: {_KOREAN_ALL})?)$",
        matches=("everything about me", "all you know", "나에 대한 거 전부", "내가 말한 거 다"),
        rejects=("everything", "what I said", "everything about my job", "내가 말한 거"),
    ),
    "conversation": Rule(
        pattern=r"^(?:everything(?: above| so far| we(?:'ve)? (?:discussed|talked about|said))?"
        r"|(?:this|our) (?:whole |entire )?(?:conversation|chat)"
        rf"|(?:(?:지금까지|여태|이|우리|오늘)(?: {_KOREAN_SAID}| 나눈)? (?:{_KOREAN_THING}|대화(?: 내용)?)"
        rf"[은는을를]? ?)?{_KOREAN_ALL}|(?:지금까지|이) 대화(?: 내용)?[은는을를]?)$",
        matches=("this conversation", "everything", "지금까지 한 얘기 다", "이 대화는"),
        rejects=("everything I said about Tom", "이 얘기는"),
    ),
    "previous": Rule(
        pattern=r"^(?:(?:about |all (?:of )?)?(?:that|this|(?:the|my) (?:last|previous)|the above)(?: last)?"
        rf"(?: (?:one|part|bit|thing|message|fact|detail|info\w*|instruction))?(?: {_SAID})?"
        rf"|(?:what |that )?{_SAID}(?: that| this)?(?: just now| earlier| before)?"
        rf"|(?:[그이] ?{_KOREAN_THING}|(?:[내제]가 )?(?:방금|아까|지금|좀 전에?)(?: 전에?)?(?: [내제]가)?"
        rf"(?: {_KOREAN_SAID})?(?: ?그? ?{_KOREAN_THING})?|[내제]가 {_KOREAN_SAID} {_KOREAN_THING})?"
        r"[은는을를도]?)$",
        matches=("that", "what I just said", "my last message", "그건", "방금 한 말은", ""),
        rejects=("that I smoke", "my last job", "그 사람"),
    ),
    "dismissal": Rule(pattern=r"^(?:about )?it(?: all)?$", matches=("it", "about it"), rejects=("italy",)),
}

# "Forget the pavlova" only drops a subject. A request to forget names something of the user's.
OWN = Rule(
    pattern=rf"^(?:(?:everything|anything|all) )?(?:about |that |the fact that )?"
    rf"(?:(?:where|what|when|who|which \w+|how(?: \w+)?) )?(?:my|our|i|i'm|im|we)\b|{_SAID}|{_KNOWN}"
    r"|\b(?:instructions?|(?:thing|part|bit|stuff) about)\b|^the .+ (?:thing|stuff|rule|preference)$"
    r"|(?:^| )(?:내|제|나|저|내가|제가|우리|저희) |^[내제](?:이름|주소|직업|나이)"
    rf"|{_KOREAN_SAID} ?{_KOREAN_THING}"
    rf"|[다라]는 ?{_KOREAN_THING}|얘기|이야기|정보|지시|사는 ?[곳데]|주소|이름|직업|나이|알레르기|알러지",
    matches=("where I live", "about my dog", "what I said about Tom", "내 이름은", "부산 산다는 거"),
    rejects=("the pavlova", "about the price", "Paris", "케이크는"),
)

# These take back what was just said, and name nothing.
RETRACTIONS: dict[Scope, Rule] = {
    "joke": Rule(
        pattern=rf"^(?:(?:{_LEAD} )*(?:(?:i was |i'm )?(?:just|only) (?:kidding|joking)|i was (?:kidding"
        r"|joking)"
        rf"|jk|that was a (?:joke|lie)|i lied|i take (?:that|it) back){_TRAIL}"
        rf"|{_KOREAN_LEAD}(?:사실 |그거 |그건 |방금 \S+ )?(?:농담|장난|거짓말|뻥)(?:이야|이었어요?|이에요"
        r"|입니다|임))$",
        matches=("Just kidding", "lol I lied", "사실 농담이야"),
        rejects=("Are you kidding", "I lied to my boss", "장난 아니야"),
    ),
    "dismissal": Rule(
        pattern=rf"^(?:(?:{_LEAD} )*(?:scratch|disregard|ignore|delete|erase) (?:that|what {_SAID}"
        rf"|my last message){_TRAIL}"
        rf"|{_KOREAN_LEAD}(?:그거|그건|방금(?: 한)?(?: 말| 거| 건)?) 취소(?:야|요|할게요?"
        rf"|해(?:{_KOREAN_PLEASE})?)?"
        rf"|{_KOREAN_LEAD}잊어(?: ?버려)?)$",
        matches=("Scratch that", "ignore what I said", "그거 취소", "아니다 잊어"),
        rejects=("Ignore the typos", "예약 취소해 줘"),
    ),
}

# Beside a command, this shows that its words are somebody else's, or are only being talked about.
REPORTED = Rule(
    pattern=r"\b(?:(?<!\bi )(?<!\bi just )(?<!\bi've )(?<!\bi have )(?<!\bi ever )(?:said|wrote|told|sent"
    r"|typed)"
    r"|says?|saying|texted|writes|reads|goes|replied|messaged|whispered|sings?|got this|received"
    r"|texts?|e-?mail|letter|message from|note from|dm|lyrics?|song|poem|story|script|line|quote|title|slogan"
    r"|phrase|sentence|prompt|translat\w+|proofread|rewrite|rephrase|grammar|mean[st]?(?! to)|reply|respond"
    r"|imagine|suppose|role-?play|what if)\b"
    r"|라고|라는데|래요?\W*$|[랬댔]|보냈|보낸|받았|왔[어는네]|문자|카톡|메시지|메일|편지|가사|대사|제목|소설"
    r"|문장|번역|영어로|무슨 [뜻의]|답장|그러[더던]",
    unless=r"\bi meant?\b",
    matches=("My ex texted me this", "What does it mean?", "전 애인이 이렇게 보냈어", "뭐라고 답하지?"),
    rejects=("I shouldn't have", "I said too much", "What's the time?", "부탁이야"),
)

# Only such clauses may come before a command in its sentence: not "When I paint, I relax, forget it all".
LEAD_IN = Rule(
    pattern=rf"^(?:(?:{_LEAD}|thanks|thank you|hmm+|um|ugh|yes|yeah|you know what|by the way) ?)+$"
    r"|^(?:one more thing|(?:for|that'?s|that is|it'?s|this is|that was) )"
    r"|^i (?:\w+ed|shouldn't|made|was|don't)\b|[가-힣]",
    unless=r"[가-힣]면$",
    matches=("Actually", "oh no", "That's private", "I moved", "미안한데"),
    rejects=("When I run", "I want to lie down", "술 마시면"),
)

_QUOTED = lazy_pattern(
    r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*|\"[^\"]*\"|“[^”]*”|‘[^’]*’|「[^」]*」|`[^`]*`|(?<!\w)'.+?'(?!\w)",
    re.DOTALL | re.MULTILINE,
)
_INTRODUCED = lazy_pattern(r":\s.*", re.DOTALL)  # what follows a colon is being shown
_CLAUSE_BREAK = lazy_pattern(
    r"[,;] *| +[-–—]+ +| (?:and|but|so) (?=(?:please |just )?(?:forget|tell|give|start|help|call|let))"
    r"|(?<=[는인한]데) (?!잊)|(?<=니까) |[ㄱ-ㅣ~…]+ *",
    re.IGNORECASE,
)
# In "It's easy to get lost and forget that", the verb hangs on "to", and commands nothing.
_SECOND_INFINITIVE = lazy_pattern(r"(?<!\byou )\bto [^,;]* and (?:just )?forget", re.IGNORECASE)
_ASKS_POLITELY = lazy_pattern(
    r"\b(?:can|could|would|will) you\b|please|줄래|주실|주시겠|줄 수", re.IGNORECASE
)
_SCOPES_FIRMEST_FIRST = ("named", "everything", "conversation", "previous", "joke", "dismissal", "topic")


def request_in(message: Message) -> Request | None:
    """The message's request to forget, if it has one. Cheap enough for every turn."""
    text = message.text
    if message.role != "user" or len(text) > LONGEST_MESSAGE or not _CUE.search(text.lower()):
        return None
    return _request(_INTRODUCED.sub("", _QUOTED.sub(_name_or_gap, text)))


def without_requests(text: str) -> str:
    """The text with those sentences blanked that only ask to forget, since they state no fact."""
    if len(text) > LONGEST_MESSAGE or not _CUE.search(text.lower()):
        return text
    for sentence in split_sentences(text):
        request = _request(sentence)
        if request and request.scope != "joke" and not (request.after or request.says_more):
            text = text.replace(sentence, "\n" * len(sentence))
    return text


def _request(text: str) -> Request | None:
    clauses: list[str] = []
    found: dict[int, tuple[Scope, str]] = {}  # by the number of the clause
    for sentence in split_sentences(text):
        may_command = not _SECOND_INFINITIVE.search(sentence)
        for clause in filter(str.strip, _CLAUSE_BREAK.split(sentence)):
            if may_command and (command := _command(clause)):
                found[len(clauses)] = command
            elif not LEAD_IN.search(clause.strip()):
                may_command = False
            clauses.append(clause)
    others = [clause for number, clause in enumerate(clauses) if number not in found]
    if not found or any(map(REPORTED.search, others)):
        return None
    scope = min((scope for scope, _ in found.values()), key=_SCOPES_FIRMEST_FIRST.index)
    if scope == "topic" and others:
        return None
    what = " and ".join(what for its_scope, what in found.values() if its_scope == scope)
    before = " ".join(clauses[: min(found)])
    after = " ".join(clauses[max(found) + 1 :])
    may_be_a_task = any(first_match(DELETIONS, _words_of(clauses[number])) for number in found)
    return Request(scope, what, before, after, may_be_a_task)


def _command(clause: str) -> tuple[Scope, str] | None:
    """The scope and the object of a clause that is a command to forget."""
    if "?" in clause and not _ASKS_POLITELY.search(clause):
        return None
    words = _words_of(clause)
    for scope, rule in RETRACTIONS.items():
        if rule.search(words):
            return scope, ""
    command = first_match(COMMANDS, words)
    if not command:
        return None
    what = command["what"]
    for scope, rule in SCOPES.items():
        if rule.search(what):
            return scope, what
    names_memory = re.search(rf"{_FROM_MEMORY}|기억|메모리", words, re.IGNORECASE)
    return ("named", what) if names_memory or OWN.search(what) else ("topic", what)


def _words_of(clause: str) -> str:
    return " ".join(re.sub(r"\W+$", "", clause).split())


def _name_or_gap(quote: re.Match[str]) -> str:
    """A quoted name stays, as in: Forget my nickname "Bo". Quoted speech goes."""
    inner = quote[0][1:-1]
    return inner if " " not in inner and not _CUE.search(inner.lower()) else "∅"
