"""A real model, small enough to answer badly."""

from galpi import Policy
from galpi.messages.tokenizer import tokenizer_for
from tests.dialogue import A, U, filler, sent_text

SAID = [
    "I live in Busan and I'm a nurse.",
    "My knee hurts on stairs. Mina leads the Orion project.",
    "The invoice number is 48213.",
]


def test_its_answers_do_no_damage(open_memory, small_model):
    options = {"base_url": small_model, "max_tokens": 32}
    memory = open_memory(model="openai:smollm2", model_options=options, policy=Policy.auto(budget=500))
    chat = memory.conversation("c", user="u")
    stored = chat.add([*(message for text in SAID for message in (U(text), A("Noted."))), *filler(20)])
    memory.flush()

    facts = memory.user("u").facts()
    assert SAID[0] in [fact.text for fact in facts]
    assert all(fact.text in " ".join(SAID) for fact in facts)
    assert chat.messages() == stored

    context = chat.context("What is the invoice number?")
    assert context.tokens <= 500
    assert "48213" in sent_text(context)
    assert tokenizer_for().count(chat.summary) <= 75
    assert chat.summary or any("ModelError" in note for note in context.trace.notes)
    assert "item" in chat.query("And the next one?")
