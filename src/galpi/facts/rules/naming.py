"""What a request to forget names: a slot, some words, or both."""

from galpi.facts.rules.statement import INSTRUCTION, Forget, word_set
from galpi.facts.rules.topics import KIND_OF_NOUN

_SLOT_WORDS = {
    ("name",): "name called nickname 이름 성함 닉네임 별명",
    ("home",): (
        "live living address location city home moved 사는 사는지 사는지는 사는곳 산다는 산다고 주소 "
        "거주지 집 동네 지역 이사"
    ),
    ("job", "employer", "field"): "job work occupation profession career 직업 일 직무",
    ("employer",): "employer company workplace 회사 직장 소속",
    ("age",): "age old 나이",
    ("allergy",): "allergy allergies 알레르기 알러지",
    ("health", "allergy", "trait"): "health medical 건강 병력",
    ("diet", "avoids"): "diet 식단",
    ("pet",): "pet pets 반려동물",
    ("family",): "family kids children 가족",
    ("origin",): "hometown 고향",
    ("taste",): "likes tastes 취향",
    (INSTRUCTION,): "instruction instructions rule rules preferences 지시 지시사항 규칙 지침",
}
SLOTS = {word: slots for slots, said in _SLOT_WORDS.items() for word in word_set(said)}
SLOTS |= {noun: (f"uses.{kind}",) for noun, kind in KIND_OF_NOUN.items() if kind != "language"}
_EMPTY_WORDS = word_set("""i me my mine am m is are was a an the that this what where who how which
    about of to in at for as on you said told mentioned shared gave wrote tell ever just earlier before
    all any everything anything have ve had thing things part bit stuff fact info information detail
    details know remember saved stored previous prior regarding 무슨 하는지 하는지는 do s one it 내 제
    나 저 내가 제가 나의 저의 난 전 우리 거 것 건 걸 곳 데 얘기 이야기 말 정보 내용 기억 사실 부분 아까
    방금 전에 말한 했던 한 말했던 알려준 대한 관한 대해 관련 관련된 대해서 있는 있다는 있다고 그 이 좀
    다 전부 모두 그냥 이제 아 어디 모든 싹 완전히""")


def named(said: list[str], *, tentative: bool) -> Forget | None:
    slots = tuple(dict.fromkeys(slot for word in said for slot in SLOTS.get(word, ())))
    words = tuple(word for word in said if word not in _EMPTY_WORDS and word not in SLOTS)
    return Forget("named", slots, words, tentative) if slots or words else None
