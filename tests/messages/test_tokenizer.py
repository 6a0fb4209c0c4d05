import pytest
import splintr

from galpi.messages.tokenizer import tokenizer_for

TEXTS = ["", "Hello, 세상!", "<|endoftext|> and <|im_end|>", "<s>a</s> <think> [INST] x", "if a < b: pass"]


@pytest.mark.parametrize("name", ["o200k_base", "mistral_v1", "qwen3"])
def test_a_special_token_that_is_spelled_out_counts_as_ordinary_text(name):
    vocabulary = splintr.Tokenizer.from_pretrained(name)
    expected = [len(vocabulary.encode_ordinary(text)) for text in TEXTS]
    assert [tokenizer_for(name).count(text) for text in TEXTS] == expected
