"""What the user uses, has, likes and does."""

import re

from galpi.facts.rules.english import words
from galpi.facts.rules.english.phrases import bare, head, is_among, is_tool, listed, split_phrase
from galpi.facts.rules.english.rule import Match, rule
from galpi.facts.rules.statement import Found, any_of, retracted, stated
from galpi.facts.rules.topics import LANGUAGES, tool_kind, tool_used

_CHANGED = re.compile(r"\b(?:now|instead|these days|nowadays)\b", re.I)
_NO_TASTE = re.compile(
    r"(?:the|my|our|an?|option|number|version|being|having|seeing|hearing|before|after)\b", re.I
)
_COMPARISON = re.compile(r" (?:over|instead|rather|than|too|now|right|because|so|as well|a lot)\b.*", re.I)
_NO_PURSUIT = re.compile(r"(?:a lot|a bit|hard|better|best|fast|every|safe|well|home|my|new things)\b", re.I)
_THIRD_PERSON = {"am": "Is", "study": "Studies", "teach": "Teaches"}


@rule(
    r"(?:have )?(?:switched|moved|migrated|changed|upgraded|(?:gone|went|jumped)(?= over))",
    r"(?: over| back| everything| (?:my|our) [\w ]{2,20}?)?",
    r"(?: from (.{1,40}?))? to (?:using )?(.+)",
)
def switched(match: Match) -> Found:
    tool, rest = split_phrase(match[2])
    if old := match[1] or split_phrase(rest.partition(" from ")[2])[0]:
        yield retracted("uses", bare(old))
    if tool and is_tool(tool):
        yield tool_used(f"Uses {tool}", bare(tool), switched=True)


@rule(r"(?:have )?(?:replaced|swapped|traded|ditched|dropped|left) (.{1,40}?) (?:with|for) (.+)")
def swapped(match: Match) -> Found:
    tool = split_phrase(match[2])[0]
    if tool and is_tool(tool) and (tool_kind(bare(tool)) or tool_kind(bare(match[1]))):
        yield from (retracted("uses", bare(match[1])), tool_used(f"Uses {tool}", bare(tool), switched=True))


@rule(
    r"(?:use|have used(?=.* (?:for|since) )|am using|am running|have been using|started using"
    r"|(?:code|program|develop) in",
    r"|(?P<vague>am on|run|work with|write in)) (?P<what>.+)",
)
def uses(match: Match) -> Found:
    phrase, rest = split_phrase(match["what"])
    if old := split_phrase(rest.partition("instead of ")[2])[0]:
        yield retracted("uses", bare(old))
    of_tools = not match["vague"] or any(tool_kind(bare(tool)) for tool in listed(phrase))
    for tool in listed(phrase):
        if of_tools and is_tool(tool):
            yield tool_used(f"Uses {tool}", bare(tool), switched=bool(_CHANGED.search(rest)))
    if more := re.search(r"(?i)(?:^ on|^ with| and) (.+)", rest):
        tools = listed(split_phrase(more[1])[0])
        yield from (tool_used(f"Uses {tool}", bare(tool)) for tool in tools if tool_kind(bare(tool)))


@rule(
    r"(?:do|write|build|work|develop|code|edit|design|program|deploy|make|draw|keep|take|spend",
    r"|live)\b(?! not)(.+)",
)
def works_with(match: Match) -> Found:
    """Any habit that names a well-known tool: "I do most of my work in RStudio"."""
    for named in re.finditer(r"(?:^| (?:in|with|on|using|and))(?= (\S+(?: \S+)?))", match[1]):
        tool = split_phrase(named[1])[0].removesuffix(" and")
        if tool and tool_kind(tool):
            yield tool_used(f"Uses {tool}", tool, switched=bool(_CHANGED.search(match[1])))


@rule(r"(?:have got|have|own|keep|adopted|got|suffer from|was diagnosed with) (?!had |been |never |no )(.+)")
def has(match: Match) -> Found:
    phrase, rest = split_phrase(match[1])
    called = re.match(r" (?:named|called) \w+(?: and [A-Z]\w+)?|", rest)
    for item in listed(phrase):
        text, noun = f"Has {item}{called[0] if called else ''}", head(item)
        if is_among(item, words.PETS):
            yield stated(text, "pet", noun.removesuffix("s"))
        elif is_among(item, words.FAMILY):
            yield stated(text, "family", noun.removesuffix("s"))
        elif noun in words.ILLNESSES:
            yield stated(text, "health", item)
        elif tool_kind(bare(item)) in ("phone", "computer", "camera") and noun not in ("question", "problem"):
            yield tool_used(text, bare(item), switched=bool(_CHANGED.search(rest)))


@rule(
    r"(?:like|love|enjoy|adore|am into|am a (?:big |huge )?fan of|(?P<prefers>prefer)",
    r"|(?P<dislikes>hate|dislike|do not like|can ?not stand)) (?P<what>.+)",
)
def likes(match: Match) -> Found:
    verb = "Prefers" if match["prefers"] else "Dislikes" if match["dislikes"] else "Likes"
    phrase, rest = split_phrase(match["what"])
    if _NO_TASTE.match(phrase) or len(match["what"].split()) > 10:
        return
    things = listed(phrase)
    for thing in things:
        # "Spending time" means nothing without "with my dog". What is liked less is left out.
        ending = _COMPARISON.sub("", rest) if thing is things[-1] else ""
        yield stated(f"{verb} {thing}{ending}", "taste", thing)


@rule(
    r"(?:do not|can ?not|never) (eat|drink|have(?= (?:gluten|dairy|nuts|caffeine|sugar|alcohol|lactose)))",
    r" (?!much|enough|.*(?:today|tonight|right now))(.+)",
)
def avoids(match: Match) -> Found:
    for thing in listed(split_phrase(match[2])[0]):
        yield stated(f"Does not {match[1].lower()} {thing}", "avoids", thing)


@rule(
    r"(study|teach|play|drive|own|major in|speciali[sz]e in|(?:manage|lead)(?= an? (?:\w+ )?team)",
    r"|run(?= an? .*(?:shop|store|business|company|bakery|caf[eé]|studio|agency|farm|restaurant|startup))",
    rf"|(?:speak|am fluent in)(?= (?:fluent )?{any_of(LANGUAGES)})",
    r"|am (?:studying|learning|majoring in|training for|new to(?! this)",
    r"|(?:doing|pursuing)(?= (?:an?|my) (?:master|phd|degree|mba)))) (.+)",
)
def does(match: Match) -> Found:
    verb, space, particle = match[1].lower().partition(" ")
    said = _THIRD_PERSON.get(verb, verb.title() + "s") + space + particle
    phrase, rest = split_phrase(match[2])
    where = re.match(r" at(?: [A-Z]\w*)+" + r"| in \w+(?: \w+)?$" * (verb == "am"), rest)
    for thing in () if _NO_PURSUIT.match(phrase) else listed(phrase):
        text = f"{said} {thing}{where[0] if where else ''}"
        yield stated(text, "car", thing, "replace") if verb == "drive" else stated(text, "does", thing)
