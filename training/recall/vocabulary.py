"""Builds src/galpi/recall/text/vocabulary.msgpack: how telling each word is, and its nearest words.

    GALPI_SHARED=... python -m training.recall.vocabulary    (needs sentence-transformers and kiwipiepy)

English words are embedded one by one with all-MiniLM-L6-v2. Korean words are embedded with
paraphrase-multilingual-MiniLM-L12-v2 and with Kiwi's language model, whose errors differ. All three are
under the Apache License 2.0. Stored indexes depend on the result: raise `INDEX_VERSION` after a change.
"""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from splintr import Tokenizer

from galpi.recall.text import vocabulary
from galpi.recall.text.stems import stems_of
from galpi.recall.text.terms import term_keys
from galpi.text.words import PARTICLES
from tests.shared_data import ROOT

ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
KOREAN_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LEAST_COSINE = 0.2  # counts for nothing
FULL_COSINE = 0.9  # counts as the word itself
RARITY_PENALTY = 0.05  # of near words, the common ones are likelier to be in a history

KIWI_MORPHEMES = 70_488  # those that have a vector; their ids go by falling frequency
KIWI_LIMITS = {"NNG": 15_000, "NNP": 5_000, "XR": 5_000, "VV": 5_000, "VA": 5_000}  # ranks, by tag
VERB_ENDINGS = [("어", "EC"), ("었", "EP"), ("ᆫ", "ETM"), ("ᆯ", "ETM")]


class Language(NamedTuple):
    """One language's words. All but `forms` go by a word's number."""

    forms: dict[str, int]
    terms: list[str]
    ranks: np.ndarray  # by frequency
    vectors: np.ndarray
    related: int  # how many near words to keep for each; more helped only in Korean


def embed(model, words):
    from sentence_transformers import SentenceTransformer

    return unit(SentenceTransformer(model).encode(words))


def word_pieces(model):
    from sentence_transformers import SentenceTransformer

    ids = SentenceTransformer(model).tokenizer.get_vocab()
    return sorted(ids, key=ids.get)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def principal(vectors, dimensions, whitening=0.0, skip=0):
    """The main components, after the first `skip`. Whitening from 0 to 1 evens out their variance."""
    centred = vectors - vectors.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    kept = np.argsort(-variances)[skip : skip + dimensions]
    return unit(centred @ axes[:, kept] / variances[kept] ** (whitening / 2)).astype(np.float32)


def weights_by_rank(ranks):
    """A common word says less of the subject than a rare one."""
    return np.clip(np.log(ranks / 60) / 4, 0.1, 1.1)


def english():
    """The whole words of two tokenizers, which number their tokens by falling frequency."""
    tokenizer = Tokenizer.from_pretrained("cl100k_base")
    tokens = [tokenizer.decode_bytes([number]).decode(errors="ignore") for number in range(100_000)]
    ranks = {token[1:]: rank for rank, token in enumerate(tokens) if re.fullmatch(" [a-z]{2,}", token)}
    for rank, piece in enumerate(word_pieces(ENGLISH_MODEL)):
        if re.fullmatch("[a-z]{2,}", piece):
            ranks.setdefault(piece, 20_000 + rank)
    spellings = {}  # by stem, the commonest first
    for word in ranks:
        for stem in stems_of([word]):
            spellings.setdefault(stem, []).append(word)
    words = [
        min(found[:2], key=len) if len(found[0]) > len(stem) + 3 else found[0]
        for stem, found in spellings.items()
    ]
    return Language(
        forms={stem: number for number, stem in enumerate(spellings)},
        terms=list(spellings),
        ranks=np.array([ranks[found[0]] / 2 for found in spellings.values()]),
        vectors=principal(embed(ENGLISH_MODEL, words), 128, whitening=0.3),
        related=32,
    )


def chat_prefixes():
    """How the words of everyday Korean chat begin. The dictionary's frequencies lean to print."""
    with (ROOT / "data/korean-chat.csv").open(encoding="utf-8") as file:
        texts = [text for row in csv.reader(file) for text in row[:2]]
    corpus = Path(__file__).parents[1] / "facts/corpus"
    texts += [path.read_text(encoding="utf-8") for path in corpus.glob("korean*")]
    return {word[:length] for word in re.findall("[가-힣]+", " ".join(texts)) for length in range(2, 6)}


def korean():
    """Kiwi's commonest nouns and verbs, and the rarer nouns that chat uses."""
    from kiwipiepy import Kiwi

    kiwi = Kiwi(load_multi_dict=False)
    every = [(number, kiwi.morpheme(number)) for number in range(KIWI_MORPHEMES)]
    every = [(number, m) for number, m in every if m.tag.split("-")[0] in KIWI_LIMITS]
    every = [(number, m) for number, m in every if re.fullmatch("[가-힣]+", m.form)]
    in_chat = chat_prefixes()
    chosen = {}
    for rank, (number, morpheme) in enumerate(every):
        tag = morpheme.tag.split("-")[0]
        if rank < KIWI_LIMITS[tag] or (tag == "NNG" and morpheme.form in in_chat):
            headword = morpheme.form + "다" if tag.startswith("V") else morpheme.form
            chosen.setdefault(headword, (number, morpheme))

    nouns = {}
    verbs = {}
    for place, (_, morpheme) in enumerate(chosen.values()):
        if not morpheme.tag.startswith("V"):
            nouns.setdefault(morpheme.form, place)
            continue
        endings = [kiwi.join([(morpheme.form, morpheme.tag), ending]) for ending in VERB_ENDINGS]
        for form in [morpheme.form, *endings]:
            if len(form) > 1 or form == endings[1]:  # of single syllables, only a past tense is unmistakable
                verbs.setdefault(form, place)

    # 집은 is 집 with a particle more often than a form of the rarer verb 집다.
    verbs = {f: n for f, n in verbs.items() if f[1:] not in PARTICLES or n < nouns.get(f[0], len(chosen))}

    # Kiwi gives similarities and no vectors. Those to a few hundred fixed words serve as one.
    numbers = [number for number, _ in chosen.values()]
    anchors = [number for number, _ in every[100:6100:20]]
    similarities = np.array([[kiwi.morpheme_similarity(a, b) for b in anchors] for a in numbers], np.float32)
    by_kiwi = principal(similarities, 128, whitening=0.9, skip=1)  # the first component is frequency
    by_model = principal(embed(KOREAN_MODEL, list(chosen)), 128, whitening=0.5)
    return Language(
        forms=verbs | nouns,
        terms=[f"={headword}" for headword in chosen],
        ranks=np.array(numbers),
        vectors=principal(np.hstack([by_kiwi, by_model]), 128),
        related=96,
    )


def nearest(language):
    """For each word, its number and those of its nearest words, with their likeness up to 1."""
    numbers = []
    likenesses = []
    for start in range(0, len(language.terms), 1000):
        cosines = language.vectors[start : start + 1000] @ language.vectors.T
        np.fill_diagonal(cosines[:, start:], 2)  # each word comes first in its own list
        merit = cosines - RARITY_PENALTY * np.log(language.ranks.clip(1000), dtype=np.float32)
        best = np.argpartition(-merit, language.related)[:, : language.related]
        best = np.take_along_axis(best, np.take_along_axis(-cosines, best, 1).argsort(), 1)
        numbers.append(best)
        likenesses.append(
            (np.take_along_axis(cosines, best, 1) - LEAST_COSINE) / (FULL_COSINE - LEAST_COSINE)
        )
    likenesses = np.vstack(likenesses).clip(0.04, 0.96)
    likenesses[:, 0] = 1
    return np.vstack(numbers), likenesses


def as_bytes(values):
    """In hundredths, and in steps of four so that the file compresses well."""
    return ((values * 25).round() * 4).astype(np.uint8).tobytes()


def main():
    table = vocabulary.Table({}, [], b"", b"", b"", b"", b"")
    sizes = []
    for language in (english(), korean()):
        first = len(table.terms)
        numbers, likenesses = nearest(language)
        table.forms |= {form: first + number for form, number in language.forms.items()}
        table.terms += language.terms
        table.weights += as_bytes(weights_by_rank(language.ranks))
        table.keys += np.array(list(term_keys(language.terms)), "<u4").tobytes()
        sizes += [language.related] * len(language.terms)
        table.related += (first + numbers).astype("<u2").tobytes()
        table.likenesses += as_bytes(likenesses)
    table.bounds = np.cumsum([0, *sizes]).astype("<u4").tobytes()
    Path(vocabulary.__file__).with_name(vocabulary.FILE).write_bytes(msgspec.msgpack.encode(table))


if __name__ == "__main__":
    main()
