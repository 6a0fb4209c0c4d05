"""Model-labelled cases. What stands between « and » must go, and all else must stay."""

import re
from itertools import product
from pathlib import Path
from unicodedata import normalize

import pytest

from galpi.privacy.masking import Mask
from galpi.privacy.masking.detectors.prefilter import Prefilter, Signs
from galpi.privacy.masking.windows import WINDOW

CASES = Path(__file__).with_name("cases.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize("case", CASES)
def test_only_the_marked_values_go(case):
    masked = Mask("all").text(re.sub("[«»]", "", case))
    assert re.sub(r"\[masked .*?\]", "_", masked) == re.sub("«.*?»", "_", case)


@pytest.mark.parametrize(
    "prefix", ["sk-proj-", "sk-ant-api03-", "ghp_", "xoxb-", "AIza", "hf_", "glpat-", "api_key="]
)
def test_keys_go(prefix):
    assert Mask().text(f"써봐 {prefix}{'aB3dE9fG7' * 4}로").endswith("[masked api_key]로")


@pytest.mark.parametrize("end", ["", "\n-----END {}-----"])
def test_a_private_key_goes_even_when_cut_short(end):
    key = ("-----BEGIN {}-----\n" + "aB3d" * 16 + end).replace("{}", "RSA PRIVATE KEY")
    assert Mask().text(f"{key}\nwhy?") == "[masked private_key]\nwhy?"


def test_a_table_of_digits_is_not_read_as_cards():
    table = "1200 3400 5600 7800 " * 4 + "4111 1111 1111 1111"
    assert Mask().text(table) == table
    assert Mask().text(f"cards: {table}").endswith("[masked card 1111]")
    assert Mask().text("4111 1111 1111 1111 " * 5) == "[masked card 1111] " * 5


@pytest.mark.parametrize("case", CASES)
def test_decomposed_text_and_the_middle_of_a_long_one_are_masked_alike(case):
    text = re.sub("[«»]", "", case)
    masked = Mask("all").text(text)
    if "à" not in text and "ß" not in text:
        assert normalize("NFC", Mask("all").text(normalize("NFD", text))) == masked
    filler = "Nothing here is of note, 그냥 평범한 문장.\n\n" * 40
    if not text.startswith(("{", "[")):
        assert Mask("all").text(f"{filler}{text}\n\n{filler}") == f"{filler}{masked}\n\n{filler}"


@pytest.mark.parametrize(
    "text",
    [
        "pass\u00adword: Tr0ub4dor99x",
        "password: Tr0ub\u200b4dor99x",
        "𝐩𝐚𝐬𝐬𝐰𝐨𝐫𝐝: 𝐓𝐫𝟎𝐮𝐛𝟒𝐝𝐨𝐫𝟗𝟗𝐱",
        "ｐａｓｓｗｏｒｄ：Ｔｒ０ｕｂ４ｄｏｒ９９ｘ",
    ],
)
def test_no_unicode_form_hides_a_value(text):
    assert re.fullmatch(r"[^:：]+[:：] ?\[masked password\], ok", Mask().text(text + ", ok"))


@pytest.mark.parametrize("date", ["2029.01.31 (5년)", "1. 2029-01-31", "20290131 09:00", "31/01/2029"])
@pytest.mark.parametrize(
    "account", ["신한은행 110-123-456789", "account 5510293847", "계좌번호: 3333-04-5820193"]
)
def test_a_date_below_an_account_stays(account, date):
    assert Mask().text(f"{account}\n{date}").endswith(f"[masked account]\n{date}")


def test_a_long_table_and_a_long_key_go_to_their_ends():
    rows = "".join(f"user{n},Zq8plmx{n}\n" for n in range(200))
    assert "Zq8" not in Mask().text(f"name,password\n{rows}")
    assert (
        Mask().text("-----BEGIN PRIVATE KEY-----\n" + "aB3d" * 16 + f"\n{'aB3d' * 16}" * 50)
        == "[masked private_key]"
    )


def test_the_prefilter_loses_no_finding(monkeypatch):
    labels = ["pass", "user_login", "2login", "--password", "token", "Authorization: Basic", "my_dl", "card"]
    values = ["Xy7#kkQp9z!", "bluegiraffe", "YWRtaW46czNjcg==", "a8F3k2L9q0Zx7입니다만", "D4419283"]
    values.append("4111\n    1111\n    1111\n    1111")
    texts = ["".join(pieces) for pieces in product(["", "x\n"], labels, [" ", ": ", "=", "\n"], values)]
    texts += ["".join(pieces) for pieces in product(values, [" ", " \t ", "/", "\n "], ["pass", "pass\nx"])]
    filtered = list(map(Mask("all").text, texts))
    monkeypatch.setattr(Signs, "found_in", lambda self, text: self._keys)
    monkeypatch.setattr(Prefilter, "regions", lambda self, text: [(0, text)])
    assert filtered == list(map(Mask("all").text, texts)) != texts


@pytest.mark.parametrize("before_edge", [0, 3, 12, 30, 200])
def test_values_at_the_edge_of_a_window_go(before_edge):
    filler = "x" * (WINDOW - before_edge - 1) + "\n"
    key = "-----BEGIN PRIVATE KEY-----" + f"\n{'aB3d' * 16}" * 400
    for text in ["my password is Otter#42x", "card 4111 1111 1111 1111", key]:
        masked = Mask().text(text)
        assert Mask().text(f"{filler}{text}\n? {filler}") == f"{filler}{masked}\n? {filler}"
        assert masked != text


@pytest.mark.parametrize("before_edge", [1, 5_000])
@pytest.mark.parametrize("separator", [" ", "\n", ",", '"'])
def test_a_long_token_across_the_edge_of_a_window_goes(before_edge, separator):
    filler = "x" * (WINDOW - before_edge - 1) + separator
    token = f"eyJhbGciOiJI.{'aB3dE9fG7' * 2_000}.aB3dE9fG7aB3"
    assert Mask().text(f"{filler}{token}{separator}").removeprefix(filler) == f"[masked api_key]{separator}"


def test_invisible_characters_at_the_edge_of_a_window_hide_nothing():
    text = "x" * (WINDOW - 9_000) + "\npassword is " + "\u200b" * 9_000 + "Otter#42x"
    assert Mask().text(text)[-17:] == "[masked password]"


def test_a_table_of_several_windows_goes_to_its_end():
    rows = "someone,\n" * (WINDOW // 3)
    assert Mask().text(f"name,password\n{rows}kim,Zq8plmx7\n").endswith("kim,[masked password]\n")


@pytest.mark.parametrize(
    "key", ["0a1b2c3d" * 4 + "-us12", "123456789:AA" + "aB3dE9fG" * 4, f"M{'aB3d' * 6}.G7x9Qz.{'aB3d' * 7}"]
)
def test_keys_without_a_prefix_go_from_text_and_from_json(key):
    for text in ["Try {}로", '[1, ["a", "{}"], 2]']:
        assert Mask().text(text.format(key)) == text.format("[masked api_key]")
