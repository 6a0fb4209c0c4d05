"""Passages' vectors: in the store in small blocks, and in memory beside the index's rows."""

from collections.abc import Iterable
from functools import partial
from hashlib import blake2b
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct, field

from galpi.messages.message import Message
from galpi.recall.embedding.embedder import Embedder
from galpi.recall.index.backlog import Coverage, MessageBatch, RemovedPositions, next_batch, reconcile_batch
from galpi.recall.index.index import Index
from galpi.recall.index.live import LiveIndex
from galpi.recall.index.rows import Array, message_addresses
from galpi.recall.results import Scope
from galpi.recall.text.passages import passage_spans, recallable_text
from galpi.session.changes import ChangeFeed
from galpi.session.checkpoints.backlogs import backlog
from galpi.session.records import Record
from galpi.session.session import Removal, Transaction, UserSession
from galpi.stores.contract import Scan

SPACE = "vectors"  # keyed CONVERSATION/BLOCK/MODEL
_POSITIONS_PER_BLOCK = 32
_BATCH_CHARACTERS = 32_000


class VectorCoverage(Record):
    """How much of a conversation has vectors, for each model."""

    KIND = "embedded"

    models: dict[str, Coverage] = field(default_factory=dict)


class VectorBlock(Struct, array_like=True):
    """One stored document: one model's vectors for some consecutive messages."""

    conversation: str
    vectors: dict[int, list[bytes]]  # by position, one for each passage, 8 bits a dimension


class RowVectors(NamedTuple):
    """A vector for each row of one index."""

    vectors: Array  # 8 bits a dimension
    scales: Array  # what makes each a unit vector; 0 for a row with none yet

    @classmethod
    def zeros(cls, rows: int, dimensions: int) -> "RowVectors":
        return cls(np.zeros((rows, dimensions), np.int8), np.zeros(rows, np.float32))

    @property
    def dimensions(self) -> int:
        return int(self.vectors.shape[1])

    def put(self, rows: Array, vectors: Array, scales: Array) -> None:
        """Set these rows' vectors. Those for row 0, which stands for no passage, are ignored."""
        self.vectors[rows] = vectors
        self.scales[rows] = scales
        self.scales[0] = 0


class LiveVectors:
    """A user's vectors in memory, kept up to date with the store. A session cache, used under its lock."""

    def __init__(self) -> None:
        self.by_row = RowVectors.zeros(0, 0)
        self._index: Index | None = None  # whose rows those are
        self._revision = 0  # of the store, when blocks were last read
        self._changes = ChangeFeed(VectorCoverage)

    @property
    def nbytes(self) -> int:
        return self.by_row.vectors.nbytes + self.by_row.scales.nbytes

    def update(self, session: UserSession, live: LiveIndex, scope: Scope, model: str) -> Index:
        """Bring the index and the vectors up to date, as of the same moment. Returns the index."""
        while True:
            index = live.update(session, scope)
            if index is not self._index:
                self._move_to(index, live.removed_since(self._index) if self._index else None)
            if self._revision and not self._changes.pending(session):
                break
            snapshot = session.read(scans=[Scan(SPACE, since=self._revision)])
            tick = session.tick
            if live.update(session, scope) is index:  # else that read brought a removal, so start again
                suffix = _key_hash(model)
                values = [value for key, value, _ in snapshot.documents[0] if key.endswith(suffix)]
                self._add_blocks(index, [_decode_block(value) for value in values])
                self._revision = snapshot.revision
                self._changes.advance(tick)
                break
        self._resize(index, self.by_row.dimensions)
        return index

    def _move_to(self, index: Index, removed: RemovedPositions | None) -> None:
        """Carry the vectors over to a rebuilt index. If what it lost is unknown, read them all again."""
        old_index = self._index
        old = self.by_row
        self._index = index
        self.by_row = RowVectors.zeros(0, 0)
        if old_index is None or removed is None:
            self._revision = 0
            return

        keep = np.zeros(old_index.capacity, bool)
        keep[: len(old.scales)] = old.scales > 0
        for conversation, positions in removed.items():
            keep &= ~old_index.rows.matching(old_index.conversation_numbers.get(conversation, -1), positions)
        old_rows = keep.nonzero()[0]

        new_numbers = [index.conversation_numbers.get(name, -1) for name in old_index.conversations]
        conversations = np.array(new_numbers, np.int64)[old_index.rows.conversation[old_rows]]
        addresses = message_addresses(conversations, old_index.rows.position[old_rows])
        new_rows = index.find_rows(addresses, passage_numbers=old_rows - old_index.links.message[old_rows])
        self._resize(index, old.dimensions)
        self.by_row.put(new_rows, old.vectors[old_rows], old.scales[old_rows])

    def _add_blocks(self, index: Index, blocks: list[VectorBlock]) -> None:
        passages = [
            (index.conversation_numbers[block.conversation], position, passage_number, vector)
            for block in blocks
            if block.conversation in index.conversation_numbers
            for position, vectors in block.vectors.items()
            for passage_number, vector in enumerate(vectors)
        ]
        if not passages:
            return
        conversations, positions, passage_numbers, vectors = zip(*passages, strict=True)
        addresses = message_addresses(np.array(conversations), np.array(positions))
        rows = index.find_rows(addresses, np.array(passage_numbers))
        matrix = np.frombuffer(b"".join(vectors), np.int8).reshape(len(rows), -1)
        squared_lengths = np.einsum("ij,ij->i", matrix, matrix, dtype=np.float32)
        self._resize(index, matrix.shape[1])
        self.by_row.put(rows, matrix, scales=squared_lengths.clip(1) ** -0.5)

    def _resize(self, index: Index, dimensions: int) -> None:
        """Make room for every row of the index."""
        old = self.by_row
        if old.vectors.shape != (index.capacity, dimensions):
            self.by_row = RowVectors.zeros(index.capacity, dimensions)
            self.by_row.vectors[: len(old.scales), : old.dimensions] = old.vectors
            self.by_row.scales[: len(old.scales)] = old.scales


def embed_next_batch(session: UserSession, embedder: Embedder) -> bool:
    """Embed and store some messages that have no vectors yet. False if there were none."""
    model = embedder.name

    def lacks_vectors(conversation: str) -> int:
        return _coverage(session, model, conversation).count_missing(session.conversation(conversation))

    with session:
        session.read()
        conversations = backlog(session, SPACE, lacks_vectors, VectorCoverage, basis=model)
        batch = next_batch(session, conversations, partial(_coverage, session, model), _BATCH_CHARACTERS)
    if not batch.parts:
        return False
    passages_by_message = [_passage_texts(message) for _, message in batch.messages]
    vectors = iter(_quantize(embedder.embed_passages(list(chain.from_iterable(passages_by_message)))))
    vectors_by_message = [[next(vectors) for _ in passages] for passages in passages_by_message]
    with session:
        session.update(partial(_store_vectors, model, batch, vectors_by_message))
    return True


def remove_vectors(transaction: Transaction, removal: Removal) -> None:
    """Drop the removed messages from the blocks of every model."""
    conversation = removal.conversation
    record = transaction.get(VectorCoverage, conversation)
    if record is None:
        return
    if removal.positions is None:
        transaction.remove(VectorCoverage, conversation)
        prefixes = [f"{_key_hash(conversation)}/"]
    else:
        models = {model: coverage.after(removal) for model, coverage in record.models.items()}
        transaction.put(conversation, VectorCoverage(models))
        prefixes = sorted({_block_prefix(conversation, position) for position in removal.positions})

    snapshot = transaction.session.read(scans=[Scan(SPACE, prefix, prefix + "~") for prefix in prefixes])
    for key, stored, _ in chain.from_iterable(snapshot.documents):
        value = transaction.documents.get((SPACE, key), stored)
        by_position = _decode_block(value).vectors if value else {}
        kept = {position: by_position[position] for position in by_position if not removal.covers(position)}
        block = VectorBlock(conversation, kept)
        transaction.documents[SPACE, key] = msgspec.msgpack.encode(block) if kept else None


def conversations_of(session: UserSession, keys: Iterable[str]) -> list[str]:
    """The conversations that the blocks with these keys belong to."""
    hashes = {key.partition("/")[0] for key in keys}
    return [id for id in session.table(VectorCoverage) if hashes and _key_hash(id) in hashes]


def _store_vectors(
    model: str, batch: MessageBatch, vectors_by_message: list[list[bytes]], transaction: Transaction
) -> None:
    """Add a batch's vectors to their blocks, except those of messages that have changed meanwhile."""
    session = transaction.session
    covered, removed = reconcile_batch(transaction, batch, partial(_coverage, session, model))
    blocks: dict[str, VectorBlock] = {}
    for (conversation, message), vectors in zip(batch.messages, vectors_by_message, strict=True):
        stale = removed[conversation]
        if vectors and stale is not None and message.position not in stale:
            key = _block_prefix(conversation, message.position) + _key_hash(model)
            block = blocks.setdefault(key, VectorBlock(conversation, {}))
            block.vectors[message.position] = vectors

    snapshot = session.read(scans=[Scan(SPACE, key, key) for key in blocks])
    for (key, block), stored in zip(blocks.items(), snapshot.documents, strict=True):
        if stored:
            block.vectors |= _decode_block(stored[0].value).vectors
        transaction.documents[SPACE, key] = msgspec.msgpack.encode(block)
    for conversation, coverage in covered.items():
        record = transaction.edit(VectorCoverage, conversation)
        record.models = {**record.models, model: coverage}


def _coverage(session: UserSession, model: str, conversation: str) -> Coverage:
    record = session.record(VectorCoverage, conversation)
    return record.models.get(model, Coverage()) if record else Coverage()


def _passage_texts(message: Message) -> list[str]:
    """The text to embed for each of the message's rows. None is empty, which an endpoint may refuse."""
    if message.role == "tool":  # they are long, and found by their ids and names
        return []
    text = recallable_text(message)
    return [text[start:end].strip() or "-" for start, end in passage_spans(text)]


def _quantize(vectors: Array) -> list[bytes]:
    """Each vector at 8 bits a dimension, scaled so that its largest value is 127."""
    largest = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-30)
    return [row.tobytes() for row in (vectors / largest * 127).round().astype(np.int8)]


def _decode_block(value: bytes) -> VectorBlock:
    try:
        return msgspec.msgpack.decode(value, type=VectorBlock)
    except ValueError:  # format 1 has no checksum to show this sooner
        return VectorBlock("", {})


def _block_prefix(conversation: str, position: int) -> str:
    """The key of the block that holds this message, up to the model's part."""
    return f"{_key_hash(conversation)}/{position // _POSITIONS_PER_BLOCK:08x}/"


def _key_hash(name: str) -> str:
    return blake2b(name.encode(), digest_size=10).hexdigest()
