"""A trace as its log holds it: MessagePack, since in JSON it would outweigh the turn that it explains."""

import re
from typing import Any

import msgspec

from galpi.context.trace import Note, StoredTrace, TraceRow
from galpi.errors import StoreError

_FACT_IDS = re.compile(r"(?:[0-9a-f]{12} )+")
_FACT_ID_BYTES = 6
_encode = msgspec.msgpack.Encoder().encode


def packed(sheet: StoredTrace) -> bytes:
    """A row for each piece, but one for a run of recalled messages, whose positions it gives as steps."""
    rows: list[list[Any]] = []
    position = 0
    for piece in sheet.pieces:
        if piece.why == "r":
            if not rows or rows[-1][0] != "r" or rows[-1][1] != piece.conversation:
                rows.append(["r", piece.conversation])
            rows[-1] += (piece.first - position, piece.tokens, piece.score)
            position = piece.first
        elif piece.ids:
            ids = " ".join(piece.ids) + " "
            rows.append(
                [piece.why, piece.tokens, bytes.fromhex(ids) if _FACT_IDS.fullmatch(ids) else piece.ids]
            )
        else:
            rows.append([piece.why, piece.tokens, piece.first, piece.last, piece.count])
    return _encode((sheet.budget, sheet.unabridged, rows, sheet.notes))


def unpacked(value: bytes) -> StoredTrace:
    try:
        budget, unabridged, rows, notes = msgspec.msgpack.decode(value)
        return StoredTrace(budget, unabridged, _pieces(rows), msgspec.convert(notes, list[Note]))
    except (ValueError, TypeError) as error:
        raise StoreError(f"A stored trace is damaged: {error}.") from error


def _pieces(rows: list[list[Any]]) -> list[TraceRow]:
    pieces, position = [], 0
    for row in rows:
        match row:
            case ["r", conversation, *hits]:
                for step, tokens, score in zip(hits[::3], hits[1::3], hits[2::3], strict=True):
                    position += step
                    pieces.append(TraceRow("r", tokens, position, score, conversation))
            case [why, tokens, bytes(ids)]:
                pieces.append(TraceRow(why, tokens, ids=ids.hex(" ", _FACT_ID_BYTES).split()))
            case [why, tokens, ids]:
                pieces.append(TraceRow(why, tokens, ids=ids))
            case _:
                why, tokens, first, last, count = row
                pieces.append(TraceRow(why, tokens, first, last=last, count=count))
    return pieces
