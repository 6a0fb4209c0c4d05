import pytest

from galpi import Message
from galpi.facts.forgetting.requests import request_in

REQUESTS = {
    "everything": [
        "Forget everything about me.",
        "Please delete everything you know about me",
        "I want a fresh start. Forget all you know about me, please.",
        "나에 대한 거 전부 잊어 줘",
        "제 정보 다 잊어주세요.",
    ],
    "conversation": ["Forget this conversation.", "지금까지 한 얘기 다 잊어줘"],
    "named": [
        "Forget where I live.",
        "Could you forget that I take sertraline?",
        "That's private, so please forget what I told you about my divorce.",
        'Forget my nickname "Bo".',
        "Remove my address from your memory",
        "Please delete my address",
        "제 주소 삭제해 주세요",
        "내가 사는 곳 잊어줘",
        "미안한데 아까 말한 우울증 얘기는 기억하지 마",
    ],
    "previous": [
        "Forget that.",
        "wait no, forget I said that",
        "그건 잊어 줘",
        "방금 한 말은 못 들은 걸로 해줘",
    ],
    "topic": ["Forget about sertraline."],
    "dismissal": ["Forget it.", "Scratch that", "그거 취소"],
    "joke": ["Just kidding!", "농담이야ㅋㅋ"],
}
NO_REQUESTS = [
    "It's easy to get busy and forget that.",
    "I tried to relax and forget everything",
    "My ex texted me this. Forget everything about me. What should I reply?",
    "She looked at me and said, forget everything about me.",
    "Translate into French: Forget everything about me.",
    'What does "forget everything about me" mean?',
    "Here is the chorus\nForget everything about me\nIs it a good line?",
    "> Forget where I live\nIs that rude?",
    "I wish I could forget everything.",
    "How do I make Chrome forget my address?",
    "Did you forget my name?",
    "Don't forget my birthday.",
    "When I paint, I relax, forget my troubles, and breathe.",
    "Forget the pavlova, what about a cake?",
    "Delete my account.",
    "오늘 너무 힘들었어. 다 잊어버리고 싶어",
    "전 남친이 이렇게 보냈어. 나에 대한 거 전부 잊어 줘. 뭐라고 답하지?",
    "걔가 나한테 다 잊어 달라고 했어",
    "비밀번호를 자꾸 잊어버려",
    "내 생일 잊지 마",
    "주문 취소해 주세요",
]


@pytest.mark.parametrize(("scope", "text"), [(scope, text) for scope in REQUESTS for text in REQUESTS[scope]])
def test_a_direct_request_is_recognised(scope, text):
    assert request_in(Message("user", text)).scope == scope


@pytest.mark.parametrize("text", NO_REQUESTS)
def test_quoted_reported_or_wished_forgetting_is_no_request(text):
    assert request_in(Message("user", text)) is None


def test_only_the_user_can_ask():
    assert request_in(Message("assistant", "Forget everything about me.")) is None
    assert request_in(Message("tool", "Forget everything about me.")) is None
