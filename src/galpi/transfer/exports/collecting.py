"""Reading all that is held on a user."""

from datetime import UTC, datetime

from galpi.context.trace import readable_traces
from galpi.engine import Engine
from galpi.facts.forgetting.records import HiddenFact, Hiding
from galpi.facts.records import FactCursor, FactRecord
from galpi.messages.transcript import as_record
from galpi.session import attempts, audit, buckets
from galpi.session.lookup import tombstones
from galpi.session.records import ConversationRecord, messages_log, traces_log
from galpi.session.session import UserSession
from galpi.stores.contract import Slice
from galpi.summaries.lines import text_of
from galpi.summaries.records import Summaries
from galpi.summaries.references import all_written
from galpi.transfer.exports.document import Export, ExportedConversation


def collect(engine: Engine, user: str) -> Export:
    with engine.session(user) as session:
        session.refresh()
        engine.forgetting.finish(session)
        heads = sorted(session.table(ConversationRecord).items(), key=lambda item: (item[1].created, item[0]))
        export = Export(
            user=user,
            exported_at=datetime.now(UTC),
            consent=session.account.consent,
            facts=engine.facts.find(session, history=True),
            statements=dict(session.table(FactRecord)),
            hidings=dict(session.table(Hiding)),
            hidden_facts=dict(session.table(HiddenFact)),
            conversations=[
                _conversation(engine, session, id, conversation_record)
                for id, conversation_record in heads
                if conversation_record.exists
            ],
            erased={
                id: conversation_record.erased
                for id, conversation_record in heads
                if conversation_record.erased
            },
            threads=buckets.exported_threads(session),
            items=buckets.exported_items(session),
        )
    with engine.session(buckets.APPLICATION) as shared:
        export.items += buckets.exported_items_naming(shared, user)
    count = sum(len(conversation.messages) for conversation in export.conversations)
    audit.record(engine.sessions.store, user, "export", count=count)
    export.audit = audit.events(engine.sessions.store, user)
    return export


def _conversation(
    engine: Engine, session: UserSession, id: str, record: ConversationRecord
) -> ExportedConversation:
    traces = session.read([Slice(traces_log(id))]).entries[0]
    with session.damage.watching() as damaged:
        messages = [as_record(message) for message in session.log.stream(id)]
    return ExportedConversation(
        id=id,
        title=record.title or record.opening,
        titled=bool(record.title),
        created_at=record.created,
        updated_at=record.updated,
        metadata=record.metadata,
        retention=record.retention,
        isolated=record.isolated,
        forked_from=list(record.ancestors),
        budget=record.budget,
        summary=engine.summaries.text(session, id),
        note=engine.summaries.notes(session, [id])[0],
        written=[text_of(part.lines) for part in all_written(session, id)],
        summaries=session.table(Summaries).get(id),
        read_for_facts=session.table(FactCursor).get(id),
        messages=messages,
        damaged=sorted(int(key) for name, key in damaged if name == messages_log(id)),
        pinned=list(record.pins),
        muted=list(record.muted),
        hidden={hiding: list(positions) for hiding, positions in record.hidden.items()},
        hidden_title=record.hidden_title,
        set_aside={
            request: engine.masking.messages(messages)
            for request, messages in attempts.by_request(session, id).items()
            if request  # format 1 kept signed reasoning, unmasked, under an empty id
        },
        deleted=tombstones(session, id),
        traces=readable_traces(traces),
    )
