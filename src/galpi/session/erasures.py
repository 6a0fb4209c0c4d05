"""What an erasure leaves: that the id was erased, and when. Nothing stays to confirm a guess of its text."""

from collections.abc import Collection

from galpi.errors import StoreError
from galpi.session import erased_users
from galpi.session.migrations import Migration
from galpi.session.record_cache import decoded
from galpi.session.records import IMPORT_ALIASES, LAST_IMPORTS, ConversationRecord
from galpi.session.session import Transaction, UserSession
from galpi.stores.contract import Scan


def note_user(session: UserSession) -> None:
    """Call it just before the user's partition is erased."""
    erased_users.drop_check_bytes(session.store)
    try:
        session.read()
        if not session.revision:
            return
        conversations = list(session.table(ConversationRecord))
        refused = session.account.consent is False
    except StoreError:  # records that cannot be read must still be erased, and may hold a refusal
        conversations = []
        refused = True
    erased_users.note(session.store, session.user, conversations, refused_consent=refused)


def had_an_earlier_life(session: UserSession, conversation: str) -> bool:
    """Whether a conversation under this id was erased, alone or with its user, or expired as a whole."""
    if session.conversation(conversation).start > 1:
        return True
    return erased_users.last_erasure(session.store, session.user, conversation) is not None


def drop_import_notes(transaction: Transaction, conversations: Collection[str]) -> None:
    """Remove what imports noted to know these conversations again, since it is derived from their text."""
    session = transaction.session
    noted = session.read(scans=[Scan(LAST_IMPORTS, id, id) for id in conversations]).documents
    if not any(noted):
        return
    for id in conversations:
        transaction.documents[LAST_IMPORTS, id] = None
    for alias, value, _ in session.read(scans=[Scan(IMPORT_ALIASES)]).documents[0]:
        if decoded(value, str) in conversations:
            transaction.documents[IMPORT_ALIASES, alias] = None


def _may_have_erased(session: UserSession) -> bool:
    """No checkpoint is stored until this step is done."""
    return not session.is_partial and any(
        record.start > 1 for record in session.table(ConversationRecord).values()
    )


class _Checked:
    """Whether a session has found its user to be free of check bytes."""

    nbytes = 0
    done = False


class _CheckBytes:
    """The check bytes that format 1 kept of erased text. Those of erased users go at a store's first use."""

    def __init__(self) -> None:
        self._shared_ones_gone = False

    def remain(self, session: UserSession) -> bool:
        if not self._shared_ones_gone:
            erased_users.drop_check_bytes(session.store)
            self._shared_ones_gone = True
        checked = session.slot(_Checked)
        if checked.done:
            return False
        if (
            _may_have_erased(session)
            and session.read(scans=[Scan(erased_users.FORMAT_1_SPACE, limit=1)]).documents[0]
        ):
            return True
        checked.done = True
        return False

    def drop(self, transaction: Transaction) -> None:
        records = transaction.session.table(ConversationRecord)
        drop_import_notes(transaction, {id for id, record in records.items() if record.erased})
        transaction.drop_spaces.append(erased_users.FORMAT_1_SPACE)
        transaction.purge = True


def migration() -> Migration:
    """The step that deletes format 1's check bytes. Each store needs one of its own."""
    check_bytes = _CheckBytes()
    return Migration(check_bytes.remain, check_bytes.drop)
