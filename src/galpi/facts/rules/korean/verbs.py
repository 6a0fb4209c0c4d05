"""The verbs that state facts, in each form that asserts something.

A wish (살고 싶어), a condition (살면), the past (살았어) or hearsay (산대) is no such form.
"""

_FIRST_SYLLABLE, _FINALS = 0xAC00, 28
_N, _L, _M, _B, _SS = 4, 8, 16, 17, 20  # ㄴ ㄹ ㅁ ㅂ ㅆ as a syllable's last letter

# Each stem, with its form before -요.
_PRESENT = {
    "살": "살아", "거주하": "거주해", "자취하": "자취해", "일하": "일해",
    "근무하": "근무해", "재직하": "재직해", "다니": "다녀", "쓰": "써",
    "사용하": "사용해", "애용하": "애용해", "개발하": "개발해", "키우": "키워",
    "기르": "길러", "좋아하": "좋아해", "싫어하": "싫어해", "선호하": "선호해",
    "즐기": "즐겨", "먹": "먹어", "마시": "마셔", "배우": "배워",
    "공부하": "공부해", "전공하": "전공해", "준비하": "준비해", "운영하": "운영해",
    "가르치": "가르쳐", "있": "있어", "하": "해", "부르": "불러",
    "아니": "아니야", "앓": "앓아", "심하": "심해",
}  # fmt: skip
# Verbs of change state a fact in the past tense.
_CHANGES = {
    "이사하": "이사해", "오": "와", "가": "가", "옮기": "옮겨",
    "갈아타": "갈아타", "바꾸": "바꿔", "넘어오": "넘어와", "이직하": "이직해",
    "전직하": "전직해", "입사하": "입사해", "취직하": "취직해", "취업하": "취업해",
    "퇴사하": "퇴사해", "그만두": "그만둬", "관두": "관둬", "되": "돼",
    "결혼하": "결혼해", "졸업하": "졸업해", "입양하": "입양해",
    "승진하": "승진해", "바뀌": "바뀌어", "했": "해", "전공하": "전공해",
    "버리": "버려", "끊": "끊어",
}  # fmt: skip
_AFTER_STEM = "고 고요 구 구요 거든 거든요 지만 잖아 잖아요 지 죠"
_AFTER_PAST = "어 어요 어용 습니다 다 음 는데 는데요 으니까 으니 어서 답니다 네요"
_COPULA = """이야 야 이에요 이예요 예요 에요 이요 입니다 임 이다 이고 이고요 이구 이구요 고 고요 구요
    인데 인데요 이거든 이거든요 거든 거든요 이라서 라서 이라 이니까 니까 이지만 지만 이며 이랍니다
    랍니다 이잖아 잖아 이에용 예용 입니당 이얌 얌 인 이라는 라는 이란"""
BE = "이"


def _with_final(stem: str, final: int) -> str:
    code = ord(stem[-1]) - _FIRST_SYLLABLE
    return stem[:-1] + chr(_FIRST_SYLLABLE + code - code % _FINALS + final)


def final_of(word: str) -> int:
    """The index of the last syllable's closing consonant; 0 if it has none."""
    return (ord(word[-1]) - _FIRST_SYLLABLE) % _FINALS if "가" <= word[-1] <= "힣" else 0


def _present_forms(stem: str, infinitive: str) -> list[str]:
    forms = [infinitive + ending for ending in ("", "요", "용", "여", "서")]
    forms += [stem + ending for ending in _AFTER_STEM.split()]
    if final_of(stem) not in (0, _L):
        endings = "습니다 는다 다 음 는데 는데요 으니까 으니 으며 는 다는 답니다"
        return forms + [stem + ending for ending in endings.split()]
    open_stem, with_n = _with_final(stem, 0), _with_final(stem, _N)
    forms += [open_stem + ending for ending in ("는데", "는데요", "니까", "는")]
    forms += [with_n + "다", with_n + "다는", with_n + "답니다", _with_final(stem, _B) + "니다", stem + "며"]
    return [*forms, stem + "음" if final_of(stem) else _with_final(stem, _M)]


def _past_forms(infinitive: str) -> list[str]:
    past = _with_final(infinitive, _SS)
    return [infinitive + "서", *(past + ending for ending in f"{_AFTER_STEM} {_AFTER_PAST}".split())]


def _all_forms() -> dict[str, str]:
    forms = dict.fromkeys(_COPULA.split(), BE)
    for stem, infinitive in _CHANGES.items():
        forms |= dict.fromkeys(_past_forms(infinitive), stem)
    for stem, infinitive in _PRESENT.items():
        forms |= dict.fromkeys(_present_forms(stem, infinitive), stem)
    changed = {
        "이사함": "이사하",
        "이사옴": "이사하",
        "갈아탐": "갈아타",
        "바꿈": "바꾸",
        "옮김": "옮기",
        "삶": "살",
    }
    changed |= dict.fromkeys(("아니에요", "아니라서", "아님", "아녜요"), "아니")
    changed |= {stem + "고": stem for stem in ("그만두", "관두", "퇴사하", "버리", "끊")}
    del forms["기름"]  # far more often "oil"
    return forms | changed | {"이직함": "이직하", "퇴사함": "퇴사하", "입사함": "입사하", "됨": "되"}


_FORMS = _all_forms()
_LAST_SYLLABLES = frozenset(form[-1] for form in _FORMS)


def split_verb(word: str) -> tuple[str, str, str] | None:
    """What is written before the verb with no space, the verb's stem, and its form."""
    if word[-1] in _LAST_SYLLABLES:
        for start in range(max(0, len(word) - 8), len(word)):
            if stem := _FORMS.get(word[start:]):
                return word[:start], stem, word[start:]
    return None
