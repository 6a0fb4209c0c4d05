import pytest
import splintr

from galpi.messages.tokenizer import tokenizer_for

EVEN = "One plain sentence. " * 400
UNEVEN = " " * 6_000 + "한글 말뭉치 " * 300 + "=" * 6_000

TEXTS = ["", "Hello, 세상!", "<|endoftext|> and <|im_end|>", "<s>a</s> <think> [INST] x", "if a < b: pass"]


@pytest.mark.parametrize("name", ["o200k_base", "mistral_v1", "qwen3"])
def test_a_special_token_that_is_spelled_out_counts_as_ordinary_text(name):
    vocabulary = splintr.Tokenizer.from_pretrained(name)
    expected = [len(vocabulary.encode_ordinary(text)) for text in TEXTS]
    assert [tokenizer_for(name).count(text) for text in TEXTS] == expected


@pytest.mark.parametrize("keep_end", [False, True])
@pytest.mark.parametrize(
    "text", ["One plain sentence. " * 400, " " * 6_000 + "한글 말뭉치 " * 300 + "=" * 6_000]
)
def test_a_clipped_text_fills_its_room_in_a_few_counts(text, keep_end):
    count = tokenizer_for().count
    counted = []
    tokenizer = tokenizer_for(lambda piece: counted.append(piece) or count(piece))
    for room in (0, 1, 50, 700):
        counted.clear()
        kept = tokenizer.clip(text, room, keep_end=keep_end)
        assert text.endswith(kept) if keep_end else text.startswith(kept)
        assert room - 2 <= count(kept) <= room
        assert len(counted) <= (8 if text is EVEN else 30)
