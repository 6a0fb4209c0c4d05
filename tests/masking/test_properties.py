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


@pytest.mark.parametrize("kinds", ["secrets", "all", "api_key", "email"])
def test_the_first_look_clears_nothing_that_a_detector_would_find(kinds):
    cases = re.sub("[«»]", "", Path(__file__).with_name("cases.txt").read_text("utf-8")).splitlines()
    pieces = [" ".join(case.split()[start:]) for case in cases for start in range(4)]
    # A pattern of one's own can match anything, so it turns the first look off.
    thorough, mask = Mask(kinds, patterns={"nothing": "(?!)"}), Mask(kinds)
    assert list(map(mask.text, pieces)) == list(map(thorough.text, pieces))
