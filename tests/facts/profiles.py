"""Telling a memory things, and reading back what it keeps and sends."""

from tests.dialogue import A, U


def tell(memory, *texts, conversation="c", at=None):
    """Each text as a turn of its own."""
    chat = memory.conversation(conversation, user="jimin")
    stored = [chat.add([U(text), A("OK")], at=at)[0] for text in texts]
    memory.flush()
    return stored


def facts(memory, **options):
    memory.flush()
    return [fact.text for fact in memory.user("jimin").facts(**options)]


def sent(memory, conversation, question="Hello", **options):
    context = memory.conversation(conversation, user="jimin").context(question, **options)
    return "\n".join(message["content"] for message in context.messages)


def profile(memory, conversation, question="Hello", **options):
    """The lines of the profile that a context has, in its head and in its tail."""
    context = memory.conversation(conversation, user="jimin").context(question, **options)
    return "\n".join(entry.content for entry in context.trace.entries if entry.part == "profile")
