"""What the tests of forgetting share."""

from tests.dialogue import sent_text


def facts(memory, **options):
    memory.flush()
    return [fact.text for fact in memory.user("jimin").facts(**options)]


def fact_with(memory, word):
    memory.flush()
    return next(fact for fact in memory.user("jimin").facts() if word in fact.text)


def all_that_is_shown(memory, question):
    """The contexts of each conversation and of a new one, with the titles, summaries and search results."""
    user = memory.user("jimin")
    ids = [*(info.id for info in user.conversations()), "a new one"]
    chats = [memory.conversation(id, user="jimin") for id in ids]
    shown = [sent_text(chat.context(question)) + chat.summary for chat in chats]
    shown += [repr(user.conversations()), repr(user.facts(history=True))]
    return " ".join([*shown, *(found.text for found in user.search(question))])
