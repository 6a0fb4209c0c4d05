"""Requests to remember. What they cover crosses conversations, so a mere "remember" is not enough."""

from galpi.facts.acts.rule import END, Rule

_OPENING = (
    r"^(?:(?:ok|okay|oh|and|also|so|hey|btw|just|please|pls|one more thing|by the way|for the future)\W+)*"
)
_POLITELY = (
    r"(?:(?:can|could|will|would) you (?:please )?|i(?: want| need| would like|'d like) you to |try to "
    r"|make sure (?:you|to) )"
)
_REMEMBER = (
    r"(?:remember|memori[sz]e|(?:keep|bear) in mind|(?:don'?t|do not|never) forget|make a note|take note"
    r"|note down|note to self|save to memory|for future reference|for the record)"
)
_ASKS = rf"{_OPENING}{_POLITELY}?(?:always )?{_REMEMBER}"
_KOREAN_ASKS = (
    r"(?:기억(?: ?좀)? ?(?:해|하고 ?있어) ?(?:줘요?|둬요?|놔요?|라|주세요|두세요|주라|줄래요?|주실래요"
    r"|주시?면 좋겠어요?"
    r"|주십시오|[둬놔] ?줘)"
    r"|기억하세요|기억 ?부탁\w*|(?:메모해|알아) ?(?:둬요?|두세요|놔)|잊(?:지|어버리지) ?"
    r"(?:마|마요|마세요|말아 ?(?:줘|주세요)))"
)

# The thing to remember is in the sentence: in the group "note", or else all of it.
WITH_NOTE = (
    Rule(
        pattern=rf"{_ASKS}(?: this| that| the following)?(?: that| ?[:—-]|,? (?=(?:i|my|our|we)\b)| "
        rf"(?=the .* (?:is|are) ))"
        r" ?(?P<note>.{4,})",
        unless=rf"^(?!{_OPENING}{_POLITELY}).*\?\W*$|remember that "
        rf"(?:time|day|one time|you\b|it'?s (?:ok|okay|important))"
        r"|(?:remember|in mind)(?: that|,) (?:this|these|it) (?:is|are) (?:just|only)\b"
        r"|remember(?: that|,) (?:i'?m (?:always )?here|i (?:believe in|love) you|we'?re (?:all )?in this)"
        r"|(?:this|that)(?:,? (?:please|for me|for later|for next time|ok|okay))+\W*$",
        matches=(
            "Remember that my locker is 14.",
            "Please keep in mind I'm left-handed",
            "Can you remember that the gate sticks?",
            "Remember: the spare key is under the pot.",
            "Remember, my son is six.",
        ),
        rejects=(
            "Remember, staying positive matters!",
            "Remember that time we got lost?",
            "Remember my old bike?",
            "I remember that it rained.",
            "Remember that you are not alone.",
            "Do you remember that I moved?",
            "Remember that for next time.",
            "Keep in mind that this is just a draft",
        ),
    ),
    Rule(
        pattern=rf"^(?P<note>.{{8,}}?)(?:[,;]| -| so| and) (?:so )?(?:please )?"
        rf"(?:{_REMEMBER} (?:that|this|it)|keep (?:that|this) in mind)"
        rf"(?:,? please)?{END}",
        unless=r"\bi (?:\w+ ){0,4}and remember",
        matches=("I'm colour-blind, remember that.", "My flight is on the 4th so please keep that in mind"),
        rejects=("I can't remember that.", "I try to read it and remember it."),
    ),
    Rule(
        pattern=rf"^(?:이거 |이건 |꼭 )*(?:{_KOREAN_ASKS}|기억해(?= ?[,:]))[,: ]+(?P<note>.{{4,}})",
        matches=("기억해 줘: 내 사물함은 14번이야", "이거 기억해, 나 왼손잡이야"),
        rejects=("기억해 보니 맞네",),
    ),
    Rule(
        pattern=rf"^(?!(?:(?:이|그)(?:거|것|건|걸)\w? |꼭 |잘 |좀 |방금 \w+ (?:거 )?)+"
        rf"(?:기억|잊|메모|알아)).{{4,}}"
        rf"(?:{_KOREAN_ASKS}(?:{END}|(?<=[래요])\?$)|(?:[거것걸점]|[다라]고|니까|야|,) "
        rf"(?:꼭 |잘 )?기억해{END})",
        unless=r"(?:[다라]고|걸로) 기억해\W*$|(?:나를?|날|저를) (?:꼭 )?(?:기억|잊)",
        matches=(
            "나 땅콩 알레르기 있는 거 기억해 줘",
            "내 생일은 3월 2일이니까 꼭 기억해",
            "회의는 월요일인 거 잊지 마",
        ),
        rejects=(
            "그 식당 국물이 짰던 걸로 기억해요",
            "내가 말한 거 기억해?",
            "그때 비가 왔다고 기억해",
            "그거 꼭 기억해 줘",
        ),
    ),
)

# The thing to remember was said just before, or comes next.
ALONE = (
    Rule(
        pattern=rf"{_OPENING}{_POLITELY}?(?:{_REMEMBER}(?: of)? (?:that|this|it)|keep (?:that|this) in mind)"
        r"(?:,? (?:please|for me|for later|for next time|ok|okay))*[.!:?]*$",
        unless=rf"^(?!{_OPENING}{_POLITELY}).*(?:that|this|it)\?",
        matches=("Remember that.", "Please remember this for next time", "Can you remember that?"),
        rejects=("Remember that?", "I'll remember that."),
    ),
    Rule(
        pattern=rf"^(?:(?:이|그)(?:거|것|건|걸)\w? |꼭 |잘 |좀 |방금 \w+ (?:거 )?)*"
        rf"(?:{_KOREAN_ASKS}|기억해)(?:{END}|(?<=래요)\?$|(?<=래)\?$)",
        matches=("기억해 줘", "그거 꼭 기억해 줘", "방금 말한 거 잊지 마"),
        rejects=("기억해?", "기억해요"),
    ),
)
