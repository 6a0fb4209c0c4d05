"""Standing instructions in English."""

import re

from galpi.facts.rules.cues import Cues
from galpi.facts.rules.english.facts import expanded, without_filler
from galpi.facts.rules.english.words import REPLY_VERBS
from galpi.facts.rules.statement import INSTRUCTION, Statement, any_of, retracted
from galpi.facts.rules.topics import instruction, instruction_topic

_VERB = any_of(REPLY_VERBS)
_REPLIES = r"(?:answers?|repl(?:y|ies)|responses?|explanations?|messages?|conversations?|chats?|examples?)"
_LASTING = re.compile(
    r"\b(?:from (?:now|here|this point|today)(?: on(?:wards?| out)?| forward)|from now\b"
    r"|(?:going|moving) forward"
    r"|in (?:the )?future|henceforth|by default|as a (?:general |standing )?rule|at all times|for good"
    r"|permanently"
    r"|starting (?:now|today)"
    rf"|(?:in|for|with|of|to) (?:all|every|each|any|future)(?: of)?(?: your| our| my)?(?: future)? {_REPLIES}"
    r"|(?:every|each) (?:single )?time$|^(?:next time|now) and (?:every time|always)(?: after)?|ever again"
    r"|, ever$|make it a (?:habit|rule) to|any ?more$|unless i (?:ask|say|tell)\b[^,]*|no matter what\b[^,]*"
    r"|(?:standing|new|general|house) (?:rule|instruction)|for the rest of (?:this|our|the) \w+)",
    re.I,
)
PASSING = re.compile(
    r"\b(?:for now|(?<!from )(?<!starting )today|tonight|right now|for the moment|temporarily"
    r"|for a (?:bit|while|sec\w*|moment|minute)"
    r"|(?:this|that|just) (?:one time|once|time|one)|(?:this|the next|next) (?:\w+ )?(?:message|answer"
    r"|reply|response"
    r"|question|task|email|essay|file|function|draft)|here$)\b",
    re.I,
)
POLITE = (
    r"(?:(?:please|pls|plz|kindly|just|also|only|(?:can|could|would|will) (?:you|u)"
    r"|you (?:should|must|can|will|need to)"
    r"|i (?:want|need|would like|would prefer|prefer) (?:that )?you(?: to)?|(?:make|be) sure (?:to|you)"
    r"|remember to"
    r"|it is (?:\w+ )?important (?:that )?you|do not forget to|try to|let's|lets),? )*"
)
_COMMAND = re.compile(
    rf"{POLITE}(?P<mark>always |never |do not ever )?(?:do not |no |{POLITE}(?P<verb>{_VERB})\b)", re.I
)
_CONDITION = re.compile(
    rf"(?:whenever|(?:every|each|any) ?time|(?P<weak>when|if|for|in))\b(?:[^,]{{3,120}}, ?(?P<then>.+)"
    rf"|[^,]{{3,120}}? (?P<bare>(?:always|never|please|{_VERB}) (?!.*,).+))",
    re.I,
)
_HABIT = re.compile(r"(?:when|if) (?:i (?:ask|send|paste|share|say|give|write|make)|you \w+|\w+ing)\b", re.I)
_EACH_TIME = re.compile(r" (?:whenever|every time) (?:you|i)\b|, always$", re.I)
_WISH = re.compile(
    r"default to |i (?:always|never) (?:want|need) (?:to see |(?!to\b))|"
    rf"i (?:always |generally |really |usually )?(?:prefer|like|want|would prefer|hate"
    rf"|do not (?:like|want)) (?!th[ei]|your \w+$|an? )"
    rf"(?:.{{0,30}}\b(?:answers|replies|responses|explanations)\b|(?:it )?when you\b)"
    rf"|(?:keep|make) (?:all )?(?:of )?(?:your |the )?(?:answers|replies|responses)\b|(?:all )?(?:your )?"
    rf"(?:answers|replies|responses) (?:should|must)"
    rf"|{POLITE}(?:(?:stop|quit) (?:\w+ing)(?<!thing)\b(?= .|$)|no more (?=emoji|bullet|apolog|disclaim"
    rf"|markdown|jokes))",
    re.I,
)
TAG = re.compile(r"(?i),? (?:ok|okay|alright|got it|yeah|deal)\?+$")
_STRONG = re.compile(
    r"(?i)from (?:now|here|this point)|^(?:going|moving) forward|(?<!to )(?<!and )"
    r"(?:going|moving) forward$|henceforth|in (?:the )?future,|^by default|^default to"
)
_NOT_TO_ME = re.compile(
    r"(?i)(?:i|we|he|she|they|it|my|our|the|this|that|there|things|what|how|why|who|where|which|is|are"
    r"|will|should)\b"
)
_WANTED = re.compile(
    r"(?i)i (?:only )?(?:want|would (?:like|prefer)|need|prefer|expect|do not want) (?!to\b)"
    r"|.{0,40}\b(?:should|must) be"
)
_MAY_LAST = Cues(
    """always ever never whenever from forward future default rule time times anytime everytime when if stop
    quit no more anymore again answer answers reply replies response responses explanations each every all
    any permanently good starting habit unless henceforth rest need have instruction"""
)
_IDIOM = re.compile(
    r"(?i)never (?:give up|say never|mind|change|get old)|always be (?:yourself|closing)|∅$|\byou are\b"
    r"|act as"
)
_LIFTED = re.compile(
    r"(?:you (?:can|may) (?:stop|.* again$)|(?:you )?(?:do not (?:need|have)|no (?:longer )?need"
    r"|no longer have) to .+)",
    re.I,
)
_OLD_CHOICE = re.compile(
    r",? (?:instead of|rather than|not) (?:in )?[\w+#]+(?: [\w+#]+)?(?=,|$| from now| going)", re.I
)


def instructions(sentence: str) -> list[Statement]:
    if not _MAY_LAST(sentence):
        return []
    sentence = TAG.sub("", sentence)
    said = sentence.rstrip(".!?~… ")
    said = said if said.lower().startswith("no ") else without_filler(said)
    text = expanded(said)
    if _LIFTED.match(text) and (topic := instruction_topic(text)) and not PASSING.search(text):
        return [retracted(f"{INSTRUCTION}.{topic}")]
    if not _is_standing(text, asks="?" in sentence[-3:]) or PASSING.search(text) or _IDIOM.search(text):
        return []
    wanted = _OLD_CHOICE.sub("", said) if not re.search(r"(?i)\bdo not\b", said) else said
    return [instruction(wanted[0].upper() + wanted[1:])]


def _is_standing(text: str, *, asks: bool) -> bool:
    rest = _LASTING.sub("", text).strip(" ,:-")
    lasting = rest != text
    if asks and not re.match(r"(?i)(?:can|could|would|will) (?:you|u) ", rest):
        return False
    if _WISH.match(rest):
        return True
    if re.search(r"(?i)\b(?:how|what|why)\b.* in the future", text):
        return False
    condition = _CONDITION.match(rest)
    if condition and (command := _COMMAND.match(condition["then"] or condition["bare"])):
        return _is_a_rule(condition, marked=lasting or bool(command["mark"]))
    if command := _COMMAND.match(rest):
        return bool(lasting or command["mark"] or _EACH_TIME.search(rest))
    if not lasting:
        return False
    if _STRONG.search(text) and not (asks or condition or _NOT_TO_ME.match(rest)):
        return True
    terse = rest.count(" ") < 4 and not _NOT_TO_ME.match(rest)  # "Metric for good."
    return bool(_WANTED.match(rest) or (terse and instruction_topic(f"in {rest}")))


def _is_a_rule(condition: re.Match[str], *, marked: bool) -> bool:
    """Whether "when X, do Y" is meant for every time."""
    text = condition[0]
    addressed = condition["then"] or re.search(r"(?i)\b(?:you|i (?:ask|send|paste|say)|me|possible)\b", text)
    if not addressed or re.search(r"(?i)you need|hesitate|let me know", text):
        return False
    return marked or not condition["weak"] or bool(_HABIT.match(text))
