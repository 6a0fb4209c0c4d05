"""Draws the pictures in docs/images: python -m tests.inspector.screenshots"""

import io
import json
from pathlib import Path

from PIL import Image

from galpi import Memory, Policy
from tests.inspector.chromium import chromium, sign_in, submit
from tests.serving import serving

ROOT = Path(__file__).parents[2]
OTHER_TALK = {
    "trip": [
        ("다음 달에 제주도로 2박 3일 여행을 가려고 해요.", "좋네요. 어떤 여행을 원하세요?"),
        ("저는 땅콩 알레르기가 있어요. 식당을 고를 때 참고해 주세요.", "네, 땅콩을 쓰는 곳은 빼겠습니다."),
    ],
    "moving": [
        ("저는 부산에 살아요.", "바다가 가까워서 좋겠어요."),
        ("대전으로 이사했어요.", "이사하느라 고생하셨어요."),
        ("제 이름은 김지민이에요.", "반가워요."),
        ("내 이름은 잊어 줘", "네, 잊을게요."),
    ],
    "menu": [
        ("가을 신메뉴로 뭐가 좋을까요? 앞으로 답은 짧게 해 주세요.", "밤 식빵과 무화과 캉파뉴를 추천합니다.")
    ],
}


def fill(memory):
    for id, turns in OTHER_TALK.items():
        for question, answer in turns:
            with memory.conversation(id, user="jimin").turn(question) as turn:
                turn.reply(answer)
    chat = memory.conversation("bakery", user="jimin")
    lines = (ROOT / "examples/bakery.jsonl").read_text("utf-8").splitlines()
    system, *said = (json.loads(line)["content"] for line in lines)
    said += [
        "우리 팀 배포 정책이 뭐였죠?",
        "주말 주문이 가장 많아서, 금요일에는 운영 반영을 하지 않기로 하셨습니다.",
    ]
    for question, answer in zip(said[::2], said[1::2], strict=True):
        with chat.turn(question, system=system) as turn:
            turn.reply(answer)
        memory.flush()
    chat.update(title="A pre-order site for the bakery")


def save(page, name):
    picture = Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE).save(
        ROOT / "docs/images" / name, optimize=True
    )


def main():
    with (
        Memory(":memory:", policy=Policy.auto(budget=800, recall_tokens=90)) as memory,
        serving(memory) as server,
    ):
        fill(memory)
        with chromium() as browser:
            page = browser.new_page(viewport={"width": 1360, "height": 1090}, device_scale_factor=1.5)
            sign_in(page, server, server.key)
            page.goto(f"{server.url}/inspector/conversation?user=jimin&conversation=bakery")
            save(page, "inspector.png")
            page = browser.new_page(
                viewport={"width": 1100, "height": 760},
                device_scale_factor=1.5,
                locale="ko-KR",
                color_scheme="dark",
            )
            memory.conversation("bakery", user="jimin").erase()  # it is mostly in English
            sign_in(page, server, server.token("jimin"))
            submit(page, "허용")
            save(page, "inspector-user.png")


if __name__ == "__main__":
    main()
