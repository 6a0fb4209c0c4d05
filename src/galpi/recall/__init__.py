"""Finds the older messages that a question needs, and fits them into a few tokens.

Start at `Retriever.recall` in retriever.py. In the order that it uses them:

    question/     reads the question: its terms, its dates, and what it asks for
    index/        an inverted index of passages, in memory and in the store
    embedding/    optional vectors for the same passages
    rank/         scores passages and shortlists the best
    excerpts.py   quotes the shortlisted passages
    packing.py    fits the quotations into the room

text/ cuts messages into passages and terms. events/ finds what is due on a day, in the same index.
jobs.py indexes and embeds between turns.
"""
