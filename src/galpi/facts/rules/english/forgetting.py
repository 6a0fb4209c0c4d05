"""English requests to forget."""

import re

from galpi.facts.rules.naming import named
from galpi.facts.rules.statement import Forget, any_of, plain

_LEAD = any_of("""please pls plz oh ok okay actually just now wait no so and also but hey hmm um oops
    sorry ugh nah never_mind nevermind nvm can_you could_you would_you will_you can_u i_want_you_to
    i_need_you_to i'd_like_you_to you_can you_should kindly go_ahead_and on_second_thought btw let's""")
_TAIL = any_of(
    "please pls plz thanks now too then completely entirely for_me ok okay already lol as_well permanently"
)
_MEMORY = r"(?: (?:from|in|out of) (?:your |my |the )?(?:memory|memories|records?|profile)| off the record)"
_COMMAND = re.compile(
    rf"(?:{_LEAD} )*(?:(?P<forget>forget|forgte|foget|unlearn)|(?P<erase>delete|erase|remove|wipe|clear"
    rf"|drop|purge|reset)"
    r"|(?P<keep>(?:do not|don'?t|i'?d (?:rather|prefer) you (?:not|did ?n[o']?t)"
    r"|i (?:do not|don'?t) want you to|no need to) (?:remember|save|store|keep|retain|record)"
    r"|stop remembering)"
    r"|(?P<retract>scratch|strike|disregard|ignore(?= what i| my last| that)|(?:cancel|undo)(?= th| my last)"
    r"|(?:take|keep)(?= .* off the record)"
    r"|(?:pretend|act like) i (?:never|did ?n[o']?t)(?= (?:sa|t[eo]l|mention))))"
    rf" (?P<what>.+?)(?P<memory>{_MEMORY})?(?: {_TAIL})*$",
    re.I,
)
_I_SAID = r"i(?:'ve| have)?(?: just| ever)? (?:said|told you|mentioned|shared|wrote|typed|sent)"
_YOU_KNOW = r"you(?:'ve| have)? (?:know|remember|learned|learnt|stored|saved|have)"
_LAST = re.compile(
    rf"the above|(?:about |all |any of )?(?:that|this)(?: last)?"
    r"(?: one| part| bit| thing| message| fact| info\w*| detail"
    r"| rule| instruction| request)?"
    rf"(?: {_I_SAID})?"
    rf"|(?:the|my) (?:last|previous) (?:one|part|bit|thing|message|fact)(?: {_I_SAID})?"
    rf"|(?:what |that )?{_I_SAID}(?: that| it| this| anything)?(?: just now| earlier| before)?"
    r"|(?:said|say|told you|tell you|mention(?:ed)?) (?:that|it|this|anything)",
    re.I,
)
_ALL = re.compile(
    rf"(?:everything|anything|all|what(?:ever)?|all (?:of )?(?:the )?(?:facts|info\w*|data|things"
    rf"|memories))(?: that)?"
    rf"(?:(?: {_YOU_KNOW}| {_I_SAID})?(?: (?:about|on|of) (?:me|myself))"
    rf"|(?<!what) (?:{_YOU_KNOW}|{_I_SAID})(?: so far)?)"
    r"|(?:all )?(?:about )?me|who i am|(?:all )?(?:of )?(?:my (?:personal )?(?:data|info\w*|details"
    r"|profile|facts)|your memor(?:y|ies)(?: of me| about me)?)",
    re.I,
)
_THIS_CHAT = re.compile(
    r"everything|it all|all of (?:it|this|that)|(?:this|our) (?:whole |entire )?(?:conversation|chat)"
    r"|everything (?:above|so far|we(?:'ve)? (?:discussed|talked about|said))",
    re.I,
)
_ABOUT_MYSELF = re.compile(
    r"(?:(?:everything|anything|all) )?(?:about |that |the fact that )?(?:my|i|i'm|im"
    r"|(?:where|what|how old|who) i)\b",
    re.I,
)
_TOLD = re.compile(rf"\b(?:{_I_SAID}|{_YOU_KNOW})\b", re.I)
_A_TOPIC = re.compile(
    r"^the .+ (?:thing|part|bit|rule|preference)$"
    r"|^the (?:thing|part|bit|stuff) about |instructions?\b",
    re.I,
)
_ALL_MY_DATA = re.compile(r"about me|your memor|^all |personal|my data", re.I)
_UNWANTED = re.compile(r"^i (?:do not|don'?t) want (.+) (?:stored|remembered|saved|kept|on record)$", re.I)
_TAKEN_BACK = re.compile(
    rf"(?:(?:{_LEAD}|lol|haha),? )*(?:i take (?:that|it) back|i retract that|never ?mind that"
    r"|(?:i was |i'm )?(?:just|only) (?:kidding|joking)"
    r"|jk|that was (?:a (?:joke|lie)|not true)|i lied|i should ?n[o']?t have (?:said|told you) that\b.*)"
    rf"(?:,? {_TAIL})*",
    re.I,
)
_PERSONAL = re.compile(r"(?:delete|erase) my (?:location|(?:home )?address|name|age|occupation)", re.I)
_SURELY_FACTS = ("allergy", "allergies", "nickname", "diet", "hometown")
_NO_COMMAND = re.compile(r"(?:if|when|i (?:often|always|sometimes)|people|they)\b", re.I)
_OWN_DOING = re.compile(
    r"\b(?:(?:i|we|they|people) (?:can|could|will|would|might|just|tend|try|want to|need to|like to|get)"
    r"|(?:helps?|lets?|makes?) (?:me|us|you)|to \w+,)(?![\w'])",
    re.I,
)


def request_in(clause: str, sentence: str) -> Forget | None:
    if _TAKEN_BACK.fullmatch(sentence.strip(" .!~…")):
        return Forget("last", tentative=True)
    command = _COMMAND.match(_UNWANTED.sub(r"don't remember \1", clause.strip(" .!?~…")))
    if command is None or not _is_addressed(clause, sentence):
        return None
    what = re.sub(r"(?i)^what i do(?: for (?:a living|work))?$", "my job", command["what"])
    # "Delete" and "don't save" are as often about a file or a form.
    of_memory = bool(command["memory"] or command["forget"] or _TOLD.search(what))
    if _ALL.fullmatch(what):
        meant = of_memory or (_ALL_MY_DATA.search(what) and (not command["keep"] or "about me" in what))
        return Forget("everything") if meant else None
    if _THIS_CHAT.fullmatch(what):
        return Forget("conversation") if of_memory else None
    if _LAST.fullmatch(what):
        return Forget("last", tentative=not (of_memory or "remember" in (command["keep"] or "")))
    if what.lower() in ("it", "about it"):
        return None if command["erase"] and not of_memory else Forget("last", tentative=not command["memory"])
    if _PERSONAL.fullmatch(f"{command['erase']} {what}"):
        return named(plain(what).split(), tentative=True)
    if not (of_memory or "remember" in (command["keep"] or "")):
        return None
    if command["memory"] or _ABOUT_MYSELF.match(what) or _TOLD.search(what) or _A_TOPIC.search(what):
        return named(plain(what).split(), tentative=not re.search(r"(?i)\b(?:my|i|me|im)\b", what))
    if what.startswith("the ") and what[4:] in _SURELY_FACTS:
        return named([what[4:]], tentative=True)
    alone = clause.strip(" .!") == sentence.strip(" .!")
    specific = what.startswith("about ") or what[0].isupper()
    return named(plain(what).split(), tentative=True) if alone and specific else None


def _is_addressed(clause: str, sentence: str) -> bool:
    """Not "I can relax, forget my troubles, and read", nor "Forget my name?"."""
    if _NO_COMMAND.match(sentence) or _OWN_DOING.search(sentence.partition(clause)[0]):
        return False
    return "?" not in clause or bool(re.search(r"(?i)\b(?:can|could|would|will) (?:you|u)\b|please", clause))
