"""English requests to remember."""

import re

from galpi.facts.rules.cues import Cues
from galpi.facts.rules.english.facts import expanded, without_filler
from galpi.facts.rules.english.instructions import POLITE, TAG

_CUE = Cues(
    "remember remembering memorise memorize memory mind forget note noting save store down future next know"
)
_KEEP = (
    r"(?:remember|memori[sz]e|(?:keep|bear) (?:this |that |it )?in mind|do not forget|never forget"
    r"|take note|make a note(?: of)?"
    r"|note(?: (?:this|that|it) down| down| to self)?|(?:save|store) (?:this|that)"
    r"(?: (?:to|in) (?:your )?memory)?"
    r"|(?:write|jot) (?:this|that|it) down|add (?:this )?to (?:your )?memory|(?:(?:just )?so you know )?for "
    r"(?:future reference|next time|the future(?=:))"
    r"|(?:(?:one|another|an important|a) thing|something|important|good) (?:for you )?to "
    r"(?:remember|keep in mind|know about me)"
    r"|(?:it is )?worth (?:remembering|noting)|commit (?:this|that) to memory|(?:you should|so you) know "
    r"(?:this )?about me)"
    r"(?: (?:this|that|it)(?=[:,]| for |(?: please| ok| okay)?$))?"
    r"(?: for (?:later|me|next time|the future|future \w+)| about me)?"
)
_KEEP_NEXT = re.compile(rf"(?P<polite>{POLITE}){_KEEP}(?:[:,-]| that)? +(?P<what>.+)", re.I)
_KEEP_LAST = re.compile(
    rf"(?:(?P<what>.+?)(?:,| -| so| and) )?{POLITE}{_KEEP}(?:,? (?:please|ok|okay))?$", re.I
)
_NOT_A_NOTE = re.compile(
    r"(?:it is (?:not|ok|all)|when|how|what|where|who|why|if|me$|us$|th(?:at|e) time|(?:the|that|our) \w+ "
    r"(?:we|you|i)\b|you |we (?:talked|discussed))",
    re.I,
)


def to_remember(sentence: str) -> str | None:
    """What the sentence asks to have remembered; "" if that is whatever was said just before."""
    if not _CUE(sentence):
        return None
    sentence = TAG.sub("", sentence)
    text = without_filler(expanded(sentence.rstrip(".!?~… ")))
    requests = re.match(
        r"(?i)(?:can|could|would|will) you (?:please )?\w+ (?:that|this|in|a note|my|i)\b", text
    )
    if "?" in sentence[-3:] and not (requests and not re.search(r"(?i)remember my \w+$", text)):
        return None
    if (last := _KEEP_LAST.match(text)) and not (last["what"] and text.endswith(("remember", "note"))):
        return last["what"] or ""
    if not (ahead := _KEEP_NEXT.match(text)) or _NOT_A_NOTE.match(what := ahead["what"]):
        return None
    # "Note that the input is sorted" and "remember to add tests" are about the task at hand.
    of_the_task = re.search(r"(?i)(?<!a )\bnote(?: that)? $", text[: ahead.start("what")])
    about_me = re.search(r"(?i)\b(?:i|my|our|we|me)\b", what)
    return None if what.startswith("to ") or (of_the_task and not about_me) else what
