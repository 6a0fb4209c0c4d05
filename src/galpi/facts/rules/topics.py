"""Kinds of tools and of instructions, in both languages. A new one replaces an old one of its kind."""

import re

from galpi.facts.rules.statement import INSTRUCTION, Statement, any_of, plain, stated, word_set

_CODE_LANGUAGES = """python java javascript typescript js ts kotlin swift rust go golang ruby php c c++
    c# scala haskell elixir dart perl lua julia r matlab clojure zig 파이썬 자바 자바스크립트
    타입스크립트 코틀린 스위프트 러스트 루비 고랭 c언어"""
_TOOLS = {
    "editor": """vim neovim nvim emacs vscode vs_code visual_studio visual_studio_code sublime
        sublime_text atom intellij intellij_idea eclipse pycharm webstorm goland clion rider xcode
        android_studio cursor zed helix nano notepad++ netbeans jetbrains windsurf rstudio 빔 네오빔
        이맥스 인텔리제이 이클립스 파이참 커서 vs코드 서브라임 웹스톰 비주얼_스튜디오""",
    "computer": """windows macos mac macbook imac linux ubuntu debian fedora arch nixos mint manjaro thinkpad
        chromebook pc 윈도우 윈도 맥 맥북 아이맥 리눅스 우분투 그램 씽크패드 갤럭시북""",
    "phone": "iphone android pixel galaxy samsung oneplus 아이폰 안드로이드 갤럭시 픽셀",
    "browser": "chrome firefox safari edge brave arc opera vivaldi 크롬 파이어폭스 사파리 엣지 웨일",
    "shell": "bash zsh fish powershell nushell 파워셸 파워쉘",
    "notes": "notion obsidian evernote onenote logseq roam bear joplin 노션 옵시디언 에버노트 원노트",
    "design": (
        "figma sketch photoshop illustrator canva gimp krita procreate 피그마 스케치 포토샵 일러스트레이터"
    ),
    "database": "postgres postgresql mysql mariadb sqlite mongodb oracle dynamodb 오라클 몽고디비",
    "framework": """react vue angular svelte django flask fastapi rails spring laravel flutter pytorch
        tensorflow 리액트 뷰 장고 스프링 플러터""",
    "tasks": "jira linear trello asana clickup basecamp todoist 지라 트렐로 아사나",
    "chat": "slack teams discord 슬랙 팀즈 디스코드",
    "cloud": "aws gcp azure heroku vercel",
    "charts": "tableau power_bi looker 태블로",
    "sheets": "excel google_sheets 엑셀 구글_시트",
    "video": "premiere final_cut davinci 프리미어 파이널컷 다빈치",
    "engine": "unity unreal godot 유니티 언리얼",
    "music": "spotify apple_music tidal 멜론 스포티파이",
    "camera": "canon nikon sony fujifilm 캐논 니콘 소니",
    "language": _CODE_LANGUAGES,
    "other": (
        "docker kubernetes git blender autocad pandas sql terraform github gitlab "
        "salesforce quickbooks solidworks revit lightroom ableton anki zotero latex 도커 "
        "블렌더 캐드 아이패드"
    ),
}
_KIND_OF_TOOL = {tool: kind for kind, tools in _TOOLS.items() for tool in word_set(tools)}
_TOOL_NOUNS = {
    "editor": "editor ide text_editor code_editor 에디터 편집기",
    "computer": (
        "os operating_system laptop computer machine distro desktop daily_driver 운영체제 노트북 컴퓨터"
    ),
    "phone": "phone 폰 핸드폰 휴대폰 스마트폰",
    "browser": "browser 브라우저",
    "shell": "shell 셸 쉘",
    "notes": "notes_app note_app 메모앱 노트앱",
    "database": "database db 디비 데이터베이스",
    "framework": "framework 프레임워크",
    "camera": "camera 카메라",
    "language": "language programming_language 언어 주력 주언어",
    "other": "stack tech_stack tool tools setup 스택 툴 도구",
}
KIND_OF_NOUN = {noun: kind for kind, nouns in _TOOL_NOUNS.items() for noun in word_set(nouns)}

LANGUAGES = """english korean japanese chinese mandarin cantonese spanish french german italian
    portuguese dutch russian arabic hindi turkish polish swedish norwegian danish finnish greek hebrew
    thai vietnamese indonesian ukrainian czech tagalog 영어 한국어 한글 한국말 우리말 일본어 일어 중국어
    스페인어 프랑스어 불어 독일어 러시아어 베트남어 이탈리아어 포르투갈어 태국어 아랍어"""
_CODE = rf"(?<![a-z]){any_of(_CODE_LANGUAGES)}(?![a-z+#])"
_INSTRUCTION_TOPICS = {
    "comments": r"\bcomments?\b|주석",
    "code": rf"\b(?:in|use|using|to|me) {_CODE}(?! (?:ahead|through|over))|{_CODE} ?(?:으?로|기준)",
    "shell": r"powershell|\b(?:bash|zsh|fish)\b",
    "spelling": r"\b(?:british|american|uk|us) (?:english|spelling)",
    "language": rf"(?:\b(?:in|use|speak|to) |(?<![가-힣])(?=[가-힣])){any_of(LANGUAGES)}(?:\b|으?로)",
    "tone": r"\b(?:in)?formal|\bcasual|\bpolite|존댓말|존대말?|반말|높임말|경어|해요체|합쇼체|말 ?(?:놔|놓)",
    "emoji": r"emoji|emoticon|이모지|이모티콘",
    "temperature": r"celsius|fahrenheit|섭씨|화씨",
    "units": r"\bmetric|imperial|\bmiles\b|kilomet|미터법|킬로미터|마일|인치|센티",
    "currency": r"dollars|euros|pounds|\b(?:usd|eur|krw|won|yen)\b|달러|원화|유로|엔화",
    "indent": r"\btabs\b|\bspaces\b|들여쓰기",
    "clock": r"\b(?:12|24)[- ]hour|(?:12|24)시간",
    "layout": (
        r"bullet|\bprose\b|paragraphs|numbered list|\btables?\b|불릿|글머리"
        r"|줄글|개조식|(?<![가-힣])표로"
    ),
    "length": (
        r"\b(?:short|brief|concise|terse|succinct|detail|verbose|long|thorough)|짧게|간결|간단|길게|자세|상세"
        r"|\b(?:under|within|to) \w+ (?:words|sentences|lines)|(?:줄|문장|자) ?(?:이내|안으로)"
    ),
}
_TOPIC = re.compile("|".join(f"(?P<{name}>{cue})" for name, cue in _INSTRUCTION_TOPICS.items()), re.I)
_IN_SOME_LANGUAGE = re.compile(
    r"(?i:answer|reply|respond|speak|talk)"
    r"(?: to me| only)? in [A-Z][a-z]+|\S어로 (?:대?답|말)"
)
_CONDITION = re.compile(
    r"\b(?:when(?:ever)?|if|(?:every|each|any) ?time)\b[^,]*|^.*(?:때|[으하보]면 |[어아봐해]도 )", re.I
)


def tool_kind(name: str) -> str | None:
    words = plain(name).split()
    if words[:1] == ["go"] and not name.startswith("Go") and len(words) > 1:
        return None
    starts = (" ".join(words[:length]) for length in (3, 2, 1))
    return next((_KIND_OF_TOOL[start] for start in starts if start in _KIND_OF_TOOL), None)


def tool_used(text: str, name: str, kind: str | None = None, *, switched: bool = False) -> Statement:
    if kind == "other":  # "my tools are ...": each is of its own kind, and none excludes another
        kind, switched = None, False
    kind = kind or tool_kind(name) or "other"
    return stated(text, f"uses.{kind}", name, "replace" if switched and kind != "other" else "add")


def instruction_topic(text: str) -> str | None:
    found = {match.lastgroup for match in _TOPIC.finditer(text)}
    if not found and _IN_SOME_LANGUAGE.search(text):
        return "language"
    return next((topic for topic in _INSTRUCTION_TOPICS if topic in found), None)


def instruction(text: str, *, replacing: bool = True) -> Statement:
    """A standing instruction. One for a special case stands beside the general one on its topic."""
    condition = _CONDITION.search(text)
    topic = instruction_topic(text.replace(condition[0], "") if condition else text)
    if topic is None:
        return stated(text, f"{INSTRUCTION}.other", text)
    general = replacing and (condition is None or topic == "code")
    return stated(text, f"{INSTRUCTION}.{topic}", text, "replace" if general else "add")
