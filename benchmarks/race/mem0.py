"""mem0's search, in the peers' environment, over its default local Qdrant held in RAM."""

import logging
import os
from uuid import uuid4

DIMENSIONS, BATCH = 384, 1_000


def searching(folder, stack, budget):
    """A "turn" is a search. Vectors are random, so that no embedder's time counts."""
    os.environ |= {"MEM0_DIR": folder, "MEM0_TELEMETRY": "False"}
    logging.getLogger("mem0").setLevel(logging.ERROR)  # it warns of the extras that it lacks
    import numpy as np
    from mem0 import Memory

    unused = {"provider": "openai", "config": {"api_key": "none"}}
    vectors = {"provider": "qdrant", "config": {"path": ":memory:", "embedding_model_dims": DIMENSIONS}}
    memory = Memory.from_config({"llm": unused, "embedder": unused, "vector_store": vectors})
    chance = np.random.default_rng(0)
    memory.embedding_model.embed = lambda *_: chance.random(DIMENSIONS).tolist()

    async def start(user, history):
        for first in range(0, len(history), BATCH):
            payloads = [{"user_id": user, "data": m["content"] or ""} for m in history[first : first + BATCH]]
            ids = [str(uuid4()) for _ in payloads]
            memory.vector_store.insert(chance.random((len(ids), DIMENSIONS)).tolist(), payloads, ids)

        def search(question, _):
            assert memory.search(question, filters={"user_id": user}, top_k=10)["results"]

        return search

    return start
