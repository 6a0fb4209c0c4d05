import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from galpi.recall.text.passages import passage_spans
from galpi.recall.text.terms import name_key, term_key, terms_of


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ("제습기의", "제습기도 주문했어요"),
        ("집은", "집에 있어요"),
        ("비밀번호", "와이파이비밀번호바꿨어요"),
        ("fastapi", "FastAPI로 짰어요"),
        (unicodedata.normalize("NFD", "김치찌개"), "김치찌개를 끓였다"),
        ("38500", "매달 38,500원씩"),
        ("ＡＢＣ１２３", "order ABC-123"),
        ("pool size", "set max_pool_size"),
        ("invoice", "call getInvoiceById()"),
        ("getinvoicebyid", "call getInvoiceById()"),
        ("buy", "I bought it"),
        ("hiking", "two hikes"),
        ("cafe", "at the Café"),
        ("ラーメン", "昨日ラーメンを食べました"),
        ("猫", "我有一只猫叫小白"),
        ("МОСКВА", "Москва большая"),
        ("กาแฟ", "ฉันชอบกาแฟมาก"),
        ("किताब", "यह किताब अच्छी है"),
    ],
)
def test_a_word_is_found_in_its_other_forms(asked, said):
    wanted = terms_of(asked)[:1] if asked.endswith(("의", "은")) else terms_of(asked)[-1:]
    assert wanted
    assert set(wanted) <= set(terms_of(said))


def test_vowel_signs_do_not_split_a_word():
    assert terms_of("किताब") == ["किताब"]


def test_common_words_and_punctuation_are_no_terms():
    assert terms_of("What is it, and who was he?! \x00 \ud800 🙂") == []


@pytest.mark.parametrize(("name", "called"), [("Mary Jane", "mary"), ("김지민", "지민"), ("지민", "지민")])
def test_a_speaker_is_known_by_the_name_that_others_use(name, called):
    assert name_key(name) == term_key(terms_of(called)[-1])


@settings(max_examples=60)
@given(
    st.lists(
        st.sampled_from(["word ", "Stop. ", "\n", "文。", "x" * 900, "!" * 300, "가나다 " * 30]), max_size=90
    )
)
def test_passages_cover_the_text_and_stay_short(pieces):
    text = "".join(pieces)
    spans = passage_spans(text)
    assert "".join(text[start:end] for start, end in spans) == text
    assert all(0 < end - start <= 1600 for start, end in spans)


def test_passages_end_where_sentences_do():
    text = "The harbour was calm that morning, and the boats stayed in. " * 30
    spans = passage_spans(text)
    assert len(spans) > 3
    assert all(text[start:end].endswith("stayed in. ") for start, end in spans)


def test_a_final_consonant_joins_a_syllable_that_is_composed_already():
    assert terms_of("제스\u11b8기") == terms_of("제습기")
