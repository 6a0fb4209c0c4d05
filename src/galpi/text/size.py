"""A text's size in bytes, which tracks its tokens in Korean and in English better than its length does."""


def utf8_size(text: str) -> int:
    """A lone surrogate, which has no UTF-8, counts as one byte."""
    return len(text.encode(errors="replace"))
