"""Reading all that is held on a user."""

from datetime import UTC, datetime

from galpi.context.sheets import unpacked
from galpi.digest.records import Progress, Said, Summaries
from galpi.exports.document import Export, ExportedConversation
from galpi.ledger import attempts, audit, lockers
from galpi.ledger.ledger import Ledger
from galpi.ledger.lookup import tombstones
from galpi.ledger.records import Head, traces_log
from galpi.messages.transcript import as_record
from galpi.runtime.engine import Engine
from galpi.stores.contract import Slice


def collect(engine: Engine, user: str) -> Export:
    with engine.ledger(user) as ledger:
        ledger.refresh()
        heads = sorted(ledger.table(Head).items(), key=lambda item: (item[1].created, item[0]))
        export = Export(
            user=user,
            exported_at=datetime.now(UTC),
            consent=ledger.account.consent,
            facts=engine.digest.facts(ledger, history=True),
            statements=dict(ledger.table(Said)),
            conversations=[_conversation(engine, ledger, id, head) for id, head in heads if head.exists],
            erased={id: head.erased for id, head in heads if head.erased},
            threads=lockers.exported_threads(ledger),
            items=lockers.exported_items(ledger),
        )
    with engine.ledger(lockers.APPLICATION) as shared:
        export.items += lockers.exported_items_naming(shared, user)
    count = sum(len(conversation.messages) for conversation in export.conversations)
    audit.record(engine.shelf.store, user, "export", count=count)
    export.audit = audit.events(engine.shelf.store, user)
    return export


def _conversation(engine: Engine, ledger: Ledger, id: str, head: Head) -> ExportedConversation:
    traces = ledger.read([Slice(traces_log(id))]).entries[0]
    return ExportedConversation(
        id=id,
        title=head.title or head.opening,
        titled=bool(head.title),
        created_at=head.created,
        updated_at=head.updated,
        metadata=head.metadata,
        retention=head.retention,
        isolated=head.isolated,
        forked_from=list(head.ancestors),
        budget=head.budget,
        summary=engine.digest.summary_text(ledger, id),
        summaries=ledger.table(Summaries).get(id),
        read_for_facts=ledger.table(Progress).get(id),
        messages=[as_record(message) for message in ledger.log.stream(id)],
        pinned=list(head.pins),
        muted=list(head.muted),
        set_aside={
            request: engine.masked(messages)
            for request, messages in attempts.by_request(ledger, id).items()
            if request != attempts.REASONING
        },
        deleted=tombstones(ledger, id),
        traces={position: unpacked(trace) for position, trace in traces},
    )
