"""Passages' vectors in the store, in small blocks, and in memory beside the index's rows."""

from functools import partial
from hashlib import blake2b
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct, field

from galpi.errors import StoreError
from galpi.recall.embedding.embedder import Embedder
from galpi.recall.index.backlog import Batch, Coverage, Gone, next_batch, settled
from galpi.recall.index.index import Index
from galpi.recall.index.live import LiveIndex
from galpi.recall.index.rows import Array, addresses, among
from galpi.recall.text.passages import passage_spans, recallable_text
from galpi.session.records import ConversationRecord, Record
from galpi.session.session import Removal, Transaction, UserSession
from galpi.stores.contract import Scan

SPACE = "vectors"  # keyed CONVERSATION/BLOCK/MODEL
_BLOCK = 32  # positions
_BATCH_CHARACTERS = 32_000


class Embedded(Record):
    """How much of a conversation has vectors, for each model."""

    KIND = "embedded"

    models: dict[str, Coverage] = field(default_factory=dict)


class Block(Struct, array_like=True):
    conversation: str
    vectors: dict[int, list[bytes]]  # by position, one for each passage, 8 bits a dimension


class Placed(NamedTuple):
    """Vectors by the rows of one index."""

    vectors: Array
    scales: Array  # what makes each a unit vector; 0 for a row with none yet


_NONE = Placed(np.zeros((0, 0), np.int8), np.zeros(0, np.float32))


class LiveVectors:
    """An attachment of the user's session, used under its lock."""

    def __init__(self) -> None:
        self.placed = _NONE
        self._index: Index | None = None
        self._revision = self._tick = 0

    @property
    def nbytes(self) -> int:
        return self.placed.vectors.nbytes + self.placed.scales.nbytes

    def follow(self, session: UserSession, live: LiveIndex, model: str) -> Index:
        """Bring the index and the vectors to one moment."""
        while True:
            if (index := live.follow(session)) is not self._index:
                self._move_to(index, live.gone_since(self._index) if self._index else None)
            if not session.state.changed_since(self._tick, Embedded):
                break
            seen, tick = session.read(scans=[Scan(SPACE, since=self._revision)]), session.state.tick
            if live.follow(session) is index:
                suffix = _digest(model)
                self._place(
                    index, [_block(value) for key, value, _ in seen.documents[0] if key.endswith(suffix)]
                )
                self._revision, self._tick = seen.revision, tick
                break
        self._grow(index, self.placed.vectors.shape[1])
        return index

    def _move_to(self, index: Index, gone: Gone | None) -> None:
        """Keep the vectors of the messages that stayed, or else start again from the store."""
        old, held = self._index, self.placed
        self.placed, self._index = _NONE, index
        if old is None or gone is None:
            self._revision = self._tick = 0
            return
        rows = held.scales.nonzero()[0]
        for name, positions in gone.items():
            lost = old.rows.conversation[rows] == old.numbers.get(name, -1)
            rows = rows[~(lost if positions is None else lost & among(old.rows.position[rows], positions))]
        numbers = np.array([index.numbers.get(name, -1) for name in old.conversations], np.int64)
        wanted = addresses(numbers[old.rows.conversation[rows]], old.rows.position[rows])
        moved = index.find(wanted, rows - old.links.message[rows])
        self._grow(index, held.vectors.shape[1])
        self.placed.vectors[moved], self.placed.scales[moved] = held.vectors[rows], held.scales[rows]
        self.placed.scales[0] = 0

    def _place(self, index: Index, blocks: list[Block]) -> None:
        found = [
            (index.numbers[block.conversation] << 32 | position, nth, vector)
            for block in blocks
            if block.conversation in index.numbers
            for position, vectors in block.vectors.items()
            for nth, vector in enumerate(vectors)
        ]
        if not found:
            return
        wanted, passages, vectors = zip(*found, strict=True)
        rows = index.find(np.array(wanted), np.array(passages))
        new = np.frombuffer(b"".join(vectors), np.int8).reshape(len(rows), -1)
        self._grow(index, new.shape[1])
        self.placed.vectors[rows] = new
        self.placed.scales[rows] = np.einsum("ij,ij->i", new, new, dtype=np.float32).clip(1) ** -0.5
        self.placed.scales[0] = 0

    def _grow(self, index: Index, width: int) -> None:
        old, capacity = self.placed, len(index.rows.position)
        if old.vectors.shape != (capacity, width):
            self.placed = Placed(np.zeros((capacity, width), np.int8), np.zeros(capacity, np.float32))
            self.placed.vectors[: len(old.scales), : old.vectors.shape[1]] = old.vectors
            self.placed.scales[: len(old.scales)] = old.scales


def coverage(session: UserSession, model: str, conversation: str) -> Coverage:
    record = session.table(Embedded).get(conversation)
    return (record and record.models.get(model)) or Coverage()


def embed_next(session: UserSession, embedder: Embedder) -> bool:
    """Embed one batch of messages. False if there was none."""
    model = embedder.name
    with session:
        session.read()
        batch = next_batch(
            session,
            list(session.table(ConversationRecord)),
            partial(coverage, session, model),
            _BATCH_CHARACTERS,
        )
    if not batch.readings:
        return False
    texts = [recallable_text(message) for _, message in batch.messages]
    passages = [[text[start:end].strip() or "-" for start, end in passage_spans(text)] for text in texts]
    vectors = iter(_quantized(embedder.passages([passage for some in passages for passage in some])))
    made = [[next(vectors) for _ in some] for some in passages]
    with session:
        session.update(partial(_add, model, batch, made))
    return True


def remove(transaction: Transaction, removal: Removal) -> None:
    """Drop what is going from the blocks of every model."""
    conversation, positions = removal.conversation, removal.positions
    if (record := transaction.get(Embedded, conversation)) is None:
        return
    if positions is None:
        transaction.remove(Embedded, conversation)
        prefixes = [f"{_digest(conversation)}/"]
    else:
        transaction.put(
            conversation, Embedded({name: had.after(removal) for name, had in record.models.items()})
        )
        prefixes = sorted({_prefix(conversation, position) for position in positions})
    found = transaction.session.read(
        scans=[Scan(SPACE, prefix, prefix + "~") for prefix in prefixes]
    ).documents
    for key, stored, _ in (document for documents in found for document in documents):
        value = transaction.documents.get((SPACE, key), stored)
        kept = (
            {n: some for n, some in _block(value).vectors.items() if not removal.covers(n)} if value else {}
        )
        transaction.documents[SPACE, key] = (
            msgspec.msgpack.encode(Block(conversation, kept)) if kept else None
        )


def _add(model: str, batch: Batch, made: list[list[bytes]], transaction: Transaction) -> None:
    session = transaction.session
    covered, gone = settled(transaction, batch, partial(coverage, session, model))
    blocks: dict[str, Block] = {}
    for (conversation, message), vectors in zip(batch.messages, made, strict=True):
        if vectors and conversation in covered and message.position not in (gone[conversation] or ()):
            key = _prefix(conversation, message.position) + _digest(model)
            blocks.setdefault(key, Block(conversation, {})).vectors[message.position] = vectors
    stored = session.read(scans=[Scan(SPACE, key, key) for key in blocks]).documents
    for (key, block), found in zip(blocks.items(), stored, strict=True):
        block.vectors |= {n: some for old in found for n, some in _block(old.value).vectors.items()}
        transaction.documents[SPACE, key] = msgspec.msgpack.encode(block)
    for conversation, after in covered.items():
        record = transaction.edit(Embedded, conversation)
        record.models = {**record.models, model: after}


def _quantized(vectors: Array) -> list[bytes]:
    largest = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-30)
    return [row.tobytes() for row in (vectors / largest * 127).round().astype(np.int8)]


def _block(value: bytes) -> Block:
    try:
        return msgspec.msgpack.decode(value, type=Block)
    except msgspec.DecodeError as error:
        raise StoreError(f"A stored block of vectors is damaged: {error}.") from error


def _prefix(conversation: str, position: int) -> str:
    return f"{_digest(conversation)}/{position // _BLOCK:08x}/"


def _digest(name: str) -> str:
    return blake2b(name.encode(), digest_size=10).hexdigest()
