"""Standing instructions: how the user wants to be answered from now on."""

from galpi.facts.acts.rule import Rule

_OPENING = (
    r"^(?:(?:ok|okay|oh|and|also|so|hey|btw|but|actually|just|please|pls|remember to|make sure "
    r"(?:to|you))\W+)*"
)
_POLITELY = (
    r"(?:(?:can|could|will|would) you |i(?: want| need| would like|'d like) you to |you "
    r"(?:should|must|can) |please |only |just )*"
)
_VERB = (
    r"(?:answer|reply|respond|speak|talk|write|use|give|show|include|add|cite|explain|format|keep|call|refer"
    r"|address|provide|put|list|start|end|begin|translate|convert|correct|ask|suggest|recommend|mention|say"
    r"|apologi[sz]e|define|state|spell|number|sign|highlight|double.check|assume|summari[sz]e|skip|avoid"
    r"|stop|tell|be (?:brief|concise|direct|blunt|formal|polite|honest|more|less))"
)
_WORK = (
    r"(?:edit|touch|modify|change|delete|remove|rename|overwrite|run|commit|push|merge|deploy|install|import"
    r"|test|check|confirm|log|create|update|book|send|prefer|follow)"
)
_COMMAND = rf"{_POLITELY}(?:(?:always|never|don'?t|do not) )?(?:{_VERB}|{_WORK})\b"
_FROM_NOW = (
    r"(?:from (?:now|here|this point) on(?:wards?)?|going forward|in (?:the )?future|henceforth|by default)"
)
_REPLIES = r"(?:answers|replies|responses|explanations)"
_PASSING = r"\b(?:this (?:time|once|one)|for now|today|tonight|just once)\b"

_KOREAN_LASTING = (
    r"(?:앞으[로론]|(?:이제|지금|다음|오늘)부[터턴]|항상|언제나|매번|무조건|절대|기본(?:적으로|으로)|때마다)"
)
_KOREAN_MANNER = (
    r"(?:답변?|대답|응답|말투|존댓말|존대|반말|높임말|이모지|이모티콘|출처|근거|주석|단위|코드|예시|예제"
    r"|결론|요약|마크다운|불릿|호칭|짧게|길게|간결|간단|자세|쉽게|사과|불러"
    r"|(?:어|한글|표|형식|섭씨|화씨|기준|[a-z]+)으?로)"
)
_KOREAN_REPLYING = (
    r"(?:설명|말해|말 놔|적어|표[시기]|보여|붙여|비교|정리|번역|묻지|쓰지|용어|모른다고|링크|단계별)"
)
_KOREAN_REQUEST = (
    r"(?:줘요?|주세요|주라|줄래요?\??|주십시오|주면 좋겠\w+|줬으면 \w+|부탁\w*|[하쓰]세요|[하쓰]자"
    r"|지 ?마(?:요|세요|라)?|말아 ?줘|금지\w*|(?:답|대답|답변|말|설명|작성|표기|표시|요약|정리)해라?"
    r"|(?:로|로만|게|말|다고) (?:해|써)라?|붙여|달아|빼|불러|놔|끝내|로만)[\sㄱ-ㅣ.!~^]*$"
)
_KOREAN_PASSING = (
    r"오늘(?!부)|이번|잠깐|일단|한 ?번만|(?:방법|이유|는 법|전망|계획)\w* (?:좀 )?"
    r"(?:알려|추천|설명|말해|짜)|앞으로의|어떻게|어떤|뭐가|무슨|앞으로 \w+[한할될] \w+"
    r"|앞으로 \w*[뜰올갈를릴울길날] \w+ .*(?:알려|추천)"
)

STANDING = (
    Rule(
        pattern=rf"{_OPENING}(?:{_POLITELY}{_FROM_NOW}\W+(?:{_COMMAND}|no \w|i(?: want| prefer|'d like) "
        rf"(?!to\b))"
        rf"|{_COMMAND}.* (?:{_FROM_NOW}|always)(?:, ok(?:ay)?)?\W*$)",
        unless=rf"{_PASSING}|\b(?:how|what|why|whether)\b.* in the future",
        matches=(
            "From now on, cite sources.",
            "Please answer in French going forward",
            "From now on no emojis",
        ),
        rejects=("From now on I will run daily.", "Tell me what cars will be like in the future."),
    ),
    Rule(
        pattern=rf"{_OPENING}{_POLITELY}(?:always|never|don'?t ever|do not ever) (?:{_VERB}|{_WORK})\b",
        unless=rf"{_PASSING}|never (?:give up|stop|change\W*$)|\byour (?:dream|heart)|\byourself\b|keep "
        rf"(?:going|pushing|your (?:head|chin))"
        r"|(?:reply|respond|talk|speak) to (?!me\b|my )|say never|\bis (?:that|this|it) .*\?",
        matches=("Always use metric units.", "Never edit src/legacy.", "Can you always show the code first?"),
        rejects=(
            "Always reply to unknown senders",
            "Never give up!",
            "Always check twice - is that good advice?",
            "I always use Vim.",
        ),
    ),
    Rule(
        pattern=rf"{_OPENING}(?:(?:whenever|(?:every|each|any) ?time|when) "
        rf"(?:i (?:ask|send|paste|share|say|give)|you(?:'re)? \w+)"
        rf"\b[^,]{{0,100}}, ?{_COMMAND}|{_COMMAND}.* (?:whenever|every time) (?:i ask|you)\b"
        rf"|{_POLITELY}always .* when i ask)",
        unless=rf"{_PASSING}|when you (?:get|have|can|are|finish)",
        matches=("When I ask for code, use Python.", "Add a summary every time you answer"),
        rejects=("When I ask my boss, he shrugs.", "When you get a chance, explain this."),
    ),
    Rule(
        pattern=rf"{_OPENING}(?:i(?:'d| would)? (?:\w+ly |always )?(?:prefer|like|want|hate|don'?t like) "
        rf"(?!th[ei]|your|to know)"
        rf".{{0,30}}\b{_REPLIES}|(?:keep|make) (?:all )?(?:your |the )?{_REPLIES}|(?:all )?"
        rf"(?:your )?{_REPLIES} (?:should|must)"
        r"|(?:stop (?:using|adding)|no more) (?:emoji|bullet|markdown|disclaimer)|stop apologi[sz]ing"
        rf"|\w+ {_REPLIES} (?:works? best|suit me)|no (?:emoji|markdown|bullet)[\w ]*,? ever"
        r"|i (?:like|prefer|hate) it when you (?:keep|answer|reply|explain|use|give|write))",
        unless=rf"{_PASSING}|{_REPLIES} (?:to|for|about|from) ",
        matches=(
            "I prefer short answers.",
            "Keep your replies under 100 words",
            "Stop using emojis.",
            "Short answers work best for me",
            "I like it when you keep things short",
        ),
        rejects=("I like your answers.", "I want answers to these questions."),
    ),
    Rule(
        pattern=rf"{_OPENING}(?:don'?t|do not|you must not) (?:touch|edit|modify|delete|overwrite|push to) "
        r"(?!(?:it|this|that|them|me|my text)\b)"
        r"|(?:절대|함부로|앞으[로론]).* (?:수정|삭제|변경|커밋|푸시|배포|건드리|지우|고치|바꾸)\w* ?(?:마|말)"
        r"|[은는] 건드리지 ?(?:마|말)|(?:항상|반드시) .*(?:테스트|린트|커밋|빌드).*(?:돌려|실행해|해) ?"
        r"(?:줘|주세요)?\W*$",
        unless=rf"{_PASSING}|{_KOREAN_PASSING}|\?|^(?:나는?|난|저는|전) ",
        matches=(
            "Do not touch the migrations folder",
            "src/legacy는 절대 수정하지 마",
            "항상 테스트 돌려 줘",
        ),
        rejects=("Don't touch it.", "Don't edit the title for now.", "나는 항상 테스트를 해"),
    ),
    Rule(
        pattern=rf"[:;,—] ?(?:and |but |so )?{_POLITELY}(?:never|don'?t(?: ever)?|do not(?: ever)?) "
        r"(?:touch|edit|modify|delete|overwrite|push to|commit to) (?!(?:it|this|that|them|me|my text)\b)",
        unless=rf"{_PASSING}|\?|\b(?:said|says|told|tells|wrote|reads|asked)\b"
        r"|^(?:i|we|he|she|they) \w+[^:]*$",
        matches=(
            "Important: never edit src/legacy, it is frozen.",
            "Refactor the billing module, and do not touch the migrations.",
        ),
        rejects=(
            "My boss said: never push to main.",
            "I read the logs, never edit anything.",
            "Wait, don't touch it.",
        ),
    ),
    Rule(
        pattern=rf"^(?=.*{_KOREAN_LASTING})(?=.*(?:{_KOREAN_MANNER}|{_KOREAN_REPLYING})).*{_KOREAN_REQUEST}",
        unless=rf"{_KOREAN_PASSING}|^(?:나는?|난|저는|전|[걔얘]는?|"
        rf"(?:친구|선배|동생|엄마|아빠)[은는이가]) .*[해써]\W*$",
        matches=(
            "앞으로 항상 존댓말로 답해 줘",
            "앞으로 결론부터 말해",
            "이제부터 이모지 쓰지 마",
            "코드는 항상 파이썬으로 짜 주세요",
        ),
        rejects=(
            "앞으로 유망한 직업 알려줘",
            "앞으로 오를 주식 간단하게 알려줘",
            "앞으로 연락하지 마",
            "오늘은 무조건 짧게 답해 줘",
            "나는 항상 영어로 말해",
        ),
    ),
    Rule(
        pattern=rf"(?:^(?:답변?|대답|응답|말투)[은는] |(?:답변?|대답|설명)할 ?(?:때는?|땐) |"
        rf"(?:물어보|질문하)면 .*{_KOREAN_MANNER})"
        rf".*{_KOREAN_REQUEST}"
        r"|\b(?:답변|대답|응답|설명)[은는을를이가]? .*"
        r"(?:받는 ?(?:걸|게|것을) (?:더 )?(?:좋|선호|편)|받고 싶|선호)"
        r"|^(?:(?:나는?|난|저는|전) )?(?:답변?|대답|응답|설명)[은는] "
        r".*(?:게|위주가) (?:더 )?(?:좋아|좋더라|편해)"
        r"|(?:짧은|긴|간결한|자세한) (?:답변|대답|설명)[을이은]? (?:더 )?(?:좋아|선호|싫)",
        unless=rf"{_KOREAN_PASSING}|(?:에 대한|한테|에게) ",
        matches=(
            "저는 답변을 짧게 받는 걸 좋아해요",
            "답변은 항상 JSON으로 받고 싶어",
            "대답은 세 줄로 해 줘",
            "대답은 짧은 게 좋아",
            "난 긴 설명 싫어",
        ),
        rejects=("이 문제에 대한 답변을 받고 싶어요", "답은 3번이야"),
    ),
)

_SPECIAL_CASE = (
    r"\b(?:when(?:ever)?|if|for|unless|and|but|code|comments?|emails?)\b|때|[으하보]면 |[하쓰]고 |코드"
    r"|주석|메일|번역"
)

# A new instruction ends an old one only if both are about one of these, and about nothing else.
TOPICS = {
    "language": Rule(
        pattern=r"(?:answer|reply|respond|speak|talk)(?: to me| only)* in (?-i:[A-Z][a-z]+)"
        r"|(?:영|한국|일본|중국|독일|프랑스|스페인)어로만? (?:대?답|말|해)",
        unless=_SPECIAL_CASE + r"|markdown|python|celsius|fahrenheit",
        matches=("From now on answer in German.", "앞으로 영어로 답해 줘"),
        rejects=("Always write comments in English.", "When I write French, reply in French."),
    ),
    "tone": Rule(
        pattern=r"\b(?:in)?formal|\bcasual|존댓말|반말|높임말",
        unless=_SPECIAL_CASE,
        matches=("이제부터 반말로 해", "From now on be formal."),
        rejects=("메일 쓸 때는 항상 존댓말로 써 줘",),
    ),
    "length": Rule(
        pattern=r"\b(?:short|brief|concise|detailed|long)(?:er)?\b|짧게|간결|길게|자세",
        unless=_SPECIAL_CASE + r"|summary|example|sentences|요약|예시",
        matches=("I prefer short answers.", "앞으로 자세하게 설명해 줘"),
        rejects=("Always end with a short summary.",),
    ),
    "units": Rule(
        pattern=r"\b(?:metric|imperial)\b|미터법",
        unless=_SPECIAL_CASE,
        matches=("Always use metric units.",),
        rejects=("Always use imperial for recipes.",),
    ),
}
