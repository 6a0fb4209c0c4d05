"""What embedding providers and models say of themselves."""

import json

import numpy as np
import pytest

from galpi import ModelError
from galpi.recall.embedding.embedder import Embedder
from galpi.recall.embedding.usage import Usage, read_usage

POOLING = "1_Pooling/config.json"
SETTINGS = "config_sentence_transformers.json"


def test_a_batch_whose_first_index_is_left_out_keeps_its_order(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    vectors = Embedder("openai:gemini-embedding-001").embed_passages(["a", "bb", "ccc"])
    assert vectors[:, 1] / vectors[:, 0] == pytest.approx([1, 2, 3])


@pytest.mark.parametrize(
    ("name", "files", "usage"),
    [
        ("own", {}, Usage("mean", "", "")),
        ("bge-tuned", {POOLING: {"pooling_mode_mean_tokens": True}}, Usage("mean", "", "")),
        ("own", {POOLING: {"pooling_mode": "lasttoken"}}, Usage("lasttoken", "", "")),
        (
            "own",
            {
                "modules.json": [{"path": "p", "type": "models.Pooling"}],
                "p/config.json": {"pooling_mode": "cls"},
            },
            Usage("cls", "", ""),
        ),
        ("e5-tuned", {SETTINGS: {"prompts": {"query": "Q: "}}}, Usage("mean", "Q: ", "")),
        (
            "own",
            {SETTINGS: {"prompts": {"all": "A: "}, "default_prompt_name": "all"}},
            Usage("mean", "A: ", "A: "),
        ),
        (
            "e5-small",
            {SETTINGS: {"prompts": {"query": "", "document": ""}}},
            Usage("mean", "query: ", "passage: "),
        ),
    ],
)
def test_a_models_files_come_before_its_name(name, files, usage):
    assert read_usage(name, files.get) == usage


def test_pooling_that_galpi_cannot_do_is_refused():
    with pytest.raises(ModelError, match="cls and mean"):
        read_usage("own", {POOLING: {"pooling_mode": ["cls", "mean"]}}.get)


def test_a_real_model_follows_its_files_and_its_vectors_are_kept_apart(tmp_path):
    pytest.importorskip("onnxruntime")
    from huggingface_hub import hf_hub_download

    def write(path, config):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(json.dumps(config))

    (tmp_path / "onnx").mkdir()
    for path in ("tokenizer.json", "onnx/model.onnx"):
        (tmp_path / path).symlink_to(hf_hub_download("Xenova/all-MiniLM-L6-v2", path))
    plain = Embedder(str(tmp_path))
    prefixed_by_hand = plain.embed_passages(["Find: a cat", "Text: a cat"])

    write(SETTINGS, {"prompts": {"query": "Find: ", "document": "Text: "}})
    prefixed = Embedder(str(tmp_path))
    assert np.allclose(
        [prefixed.embed_question("a cat"), *prefixed.embed_passages(["a cat"])], prefixed_by_hand
    )

    write(POOLING, {"pooling_mode_cls_token": True})
    first_token = Embedder(str(tmp_path))
    assert not np.allclose(first_token.embed_question("a cat"), prefixed_by_hand[0], atol=0.01)
    assert len({plain.name, prefixed.name, first_token.name}) == 3
