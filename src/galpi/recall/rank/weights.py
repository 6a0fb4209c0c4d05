"""What each signal adds to a passage's log-odds of being needed. benchmarks/recall_fit.py prints these."""

# These signals need an embedder.
OF_MEANING = ("meaning", "meaning around", "meaning in the sitting", "like the best hits")

WEIGHTS = {
    "said in the period": 2.97,
    "share of the words around": 2.94,
    "a model's, asked for": 2.26,
    "named speaker": 1.9,
    "a number, asked for": 1.5,
    "related words": 1.43,
    "opens its message": 1.42,
    "words around": 1.34,
    "answers a match": 1.33,
    "a fact, for advice": 1.25,
    "opens a sitting": 1.24,
    "a fact": 1.22,
    "a habit, for advice": 1.18,
    "share of the words": 1.04,
    "a time, asked for": 0.96,
    "related words around": 0.91,
    "dates itself to the period": 0.8,
    "goes on from a match": 0.78,
    "distinct words": 0.66,
    "a rule": 0.59,
    "words in the sitting": 0.56,
    "an event, asked for": 0.53,
    "a model's, at length, asked for": 0.48,
    "words": 0.41,
    "a change": 0.28,
    "meaning": 0.0,
    "meaning around": 0.0,
    "meaning in the sitting": 0.0,
    "like the best hits": 0.0,
    "asks": -0.32,
    "at length": -0.7,
    "a person's": -1.43,
    "a model's, not asked for": -1.74,
    "words around, for advice": -1.77,
    "a model's, of the present": -1.78,
    "a model's": -2.23
}
