import json
import random
import re
from pathlib import Path

import pytest

from galpi.privacy.masking import Mask

PIECES = (
    "password is |비번 |pw: |PIN "
    "|계좌 |card |order |여권 |call |Otter#42x|4821|4111 1111 1111 1111|900101-1234567"
    "|010-2345-6789|+44 20 7946 0958|a@example.com|M12345678"
    "|12345678901|12 Elm Street|로 | |, |\n|-|(|)|'|\"|=|."
)


def test_masking_twice_changes_nothing():
    rng, mask, pieces = random.Random(1), Mask("all"), PIECES.split("|")
    for _ in range(3000):
        once = mask.text("".join(rng.choices(pieces, k=rng.randint(1, 8))))
        assert mask.text(once) == once


KEY_NAMES = (
    "password dbPass pin_code accessToken api-key cvv myCC cardNumber SS# ssn bank.account sort_code passport"
    " DL phone address 비밀번호 계좌 국민_123 order_id name type value value new data a b c"
)
KEYS = KEY_NAMES.split()
VALUES = [4821, 123, 5510293847, 4111111111111111, 37.5, None, "2025-03-21", "123-45-6789", "11-22-123456-78"]


def random_json(rng, leaves, depth=0):
    if depth > 5 or (depth and rng.random() < 0.6):
        return rng.choice(rng.choice(leaves))
    members = [random_json(rng, leaves, depth + 1) for _ in range(rng.randint(0, 4))]
    return members if rng.random() < 0.3 else {rng.choice(KEYS): member for member in members}


@pytest.mark.parametrize("kinds", ["secrets", "account", "card"])
def test_passing_over_members_of_json_loses_no_finding(kinds):
    rng = random.Random(1)
    cases = re.sub("[«»]", "", Path(__file__).with_name("cases.txt").read_text("utf-8")).splitlines()
    leaves = [cases, " ".join(cases).split(), re.findall(r"\d[\d .-]+\d", "\n".join(cases)), KEYS, VALUES]
    texts = [json.dumps(random_json(rng, leaves), ensure_ascii=n % 5 == 0) for n in range(1000)]
    # A pattern of one's own can match anything, so every member is read.
    thorough = Mask(kinds, patterns={"nothing": "(?!)"})
    assert list(map(Mask(kinds).text, texts)) == list(map(thorough.text, texts)) != texts
