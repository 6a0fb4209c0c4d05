"""Train the fact scorer and write its weights into the package.

python -m training.facts.train DATA_DIR
"""

import argparse
import gzip
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from galpi.text import scorer
from training.facts.data import MIT_FILES, Example, conversations_in, corpus_examples, dialogue_examples

INVERSE_PENALTY = 5.0
CHANGE_COPIES = 10  # changes are rare, and to miss one costs more than to suspect one
COMMON_FROM = 25  # examples; a word that is in fewer is blanked in patterns
FEWEST_EXAMPLES = 2  # a rarer feature gets no weight
SMALLEST_WEIGHT = 8  # in the file's units; a smaller one is dropped


def train(examples: Sequence[Example]) -> scorer.Weights:
    """Fit both regressions."""
    counts = Counter(word for example in examples for word in set(scorer.words_of(example.text)))
    common_words = {word for word, count in counts.items() if count >= COMMON_FROM}
    rows = [(scorer.features(example.text, example.question, common_words), example) for example in examples]
    changes = [(found, example.change) for found, example in rows if example.change is not None]
    changes += [(found, target) for found, target in changes if target] * (CHANGE_COPIES - 1)
    return scorer.Weights(
        fact=_fit([(found, example.fact) for found, example in rows]),
        change=_fit(changes),
        common_words=common_words,
    )


def _fit(rows: Sequence[tuple[set[str], float]]) -> dict[str, int]:
    """Logistic regression on targets between 0 and 1: each row counts partly as a yes and partly as a no."""
    counts = Counter(feature for found, _ in rows for feature in found)
    frequent = {feature for feature, count in counts.items() if count >= FEWEST_EXAMPLES}
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform(
        dict.fromkeys(found & frequent, scorer.feature_value(len(found))) for found, _ in rows
    )
    targets = np.array([target for _, target in rows])
    scales = _scales(matrix, targets)
    scaled = matrix @ sparse.diags(scales)
    model = LogisticRegression(C=INVERSE_PENALTY, max_iter=1000)
    model.fit(
        sparse.vstack([scaled, scaled]),
        np.repeat([True, False], len(rows)),
        sample_weight=np.concatenate([targets, 1 - targets]),
    )
    rounded = (round(weight / scorer.WEIGHT_UNIT) for weight in model.coef_[0] * scales)
    weights = zip(vectorizer.feature_names_, rounded, strict=True)
    kept = {feature: weight for feature, weight in weights if abs(weight) >= SMALLEST_WEIGHT}
    return {"": round(model.intercept_[0] / scorer.WEIGHT_UNIT), **kept}


def _scales(matrix: sparse.csr_matrix, targets: np.ndarray) -> np.ndarray:
    """Naive Bayes log-count ratios (Wang and Manning, 2012), which penalise a one-sided feature less."""
    present = matrix.sign().T
    in_yes = present @ targets + 1
    in_no = present @ (1 - targets) + 1
    scales = 0.5 + np.abs(np.log(in_yes / in_yes.sum()) - np.log(in_no / in_no.sum()))
    return scales / scales.mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds facts/english and facts/korean")
    data = parser.parse_args().data
    examples = list(corpus_examples())
    for name in MIT_FILES:
        for conversation in conversations_in(data / "facts" / name):
            examples += dialogue_examples(conversation)
    weights = train(examples)
    path = Path(scorer.__file__).with_name(scorer.WEIGHTS_FILE)
    path.write_bytes(gzip.compress(msgspec.json.encode(weights, order="deterministic"), mtime=0))
    print(f"{len(examples)} examples, {len(weights.fact)} features, {path.stat().st_size // 1024} KB")


if __name__ == "__main__":
    main()
