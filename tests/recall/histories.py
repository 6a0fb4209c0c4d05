"""Small invented histories, and ways to look at what is recalled from them."""

import random
import re
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from galpi import Policy
from galpi.context import budgeting
from galpi.stores.contract import Scan

START = datetime(2026, 1, 5, 12, tzinfo=UTC)
NOW = datetime(2026, 6, 17, 12, tzinfo=UTC)
WORDS = [
    f"{a}{b}"
    for a in ("bal", "cor", "dun", "fen", "gor", "hul", "jat")
    for b in ("ak", "om", "ut", "ix", "op")
]


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def filler(count, seed=0):
    pick = random.Random(seed)
    return [(user, assistant)[n % 2](" ".join(pick.choices(WORDS, k=8))) for n in range(count)]


def tell(memory, conversation, *texts, day=0):
    """Each text from the user, acknowledged. Returns the user's stored messages."""
    messages = [message for text in texts for message in (user(text), assistant("Noted."))]
    return memory.conversation(conversation, user="u").add(messages, at=START + timedelta(day))[::2]


def recalled(memory, question, conversation="new", budget=1000, who="u"):
    """What recall quotes, with no profile or notes to quote it first."""
    policy = Policy(budget=budget, profile_share=0, summary_share=0)
    with patch.object(budgeting, "NOTES_SHARE", 0):
        context = memory.conversation(conversation, user=who).context(question, policy=policy, at=NOW)
    found = re.search(r"<recalled>\n(.*)\n</recalled>", context.messages[-1]["content"], re.DOTALL)
    return found[1] if found else ""


def documents(memory, space):
    with memory._engine.session("u") as session:
        return session.read(scans=[Scan(space)]).documents[0]
