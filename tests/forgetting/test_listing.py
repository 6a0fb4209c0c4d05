"""Whatever is held can be listed."""

from tests.dialogue import say


def test_a_hidden_fact_is_listed_until_it_is_forgotten(memory, chat):
    user = memory.user("jimin")
    say(chat, "I live in Leeds.", "Lovely.")
    say(chat, "Forget where I live.", "Done.")
    [hidden] = user.hidden_facts()
    assert hidden.text == "I live in Leeds."
    user.forget(hidden)
    chat.undo()
    assert user.hidden_facts() == user.facts(history=True) == []


def test_a_user_exists_while_the_store_lists_them(memory):
    user = memory.user("jimin")
    assert not user.exists()
    user.forget(user.remember("Likes tea"))
    assert user.exists()
    assert memory.users() == ["jimin"]
    user.erase()
    assert not user.exists()
