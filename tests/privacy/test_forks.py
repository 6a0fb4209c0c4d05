"""Erasing and editing say which forks still hold the text."""

from tests.dialogue import A, U

CHAT = "/v1/users/jimin/conversations/c"


def test_erasing_names_the_forks_that_hold_copies(chat, memory):
    [first, *_] = chat.add([U("I live in Leeds."), A("Lovely.")])
    chat.fork("b").fork("a")
    chat.fork("erased").erase()
    emptied = chat.fork("emptied", at_message=first)
    emptied.add(U("Something of its own."))
    emptied.delete(first)
    assert chat.forks() == ["a", "b"]
    assert chat.erase() == ["a", "b"]
    assert memory.conversation("a", user="jimin").erase() == []
    assert "b" in chat.forks()


def test_editing_names_the_forks_that_hold_an_earlier_text(chat):
    first, second = chat.add([U("Hello."), A("You live in Leeds.")])
    chat.fork("short", at_message=first).add(A("Another answer."))
    chat.fork("whole")
    chat.fork("edited").edit(second, "You live somewhere.")
    assert chat.edit(second, metadata={"seen": True}).forks == ()
    assert chat.edit(second, "You live in York.").forks == ("whole",)
    chat.fork("later")
    assert chat.edit(second, "You live in Hull.").forks == ("later", "whole")
    assert chat.forks(second) == ["later", "whole"]


def test_an_edit_s_result_is_still_the_stored_message(chat):
    [message] = chat.add(U("Old."))
    fork = chat.fork("fork")
    edited = chat.edit(message, "New.")
    assert edited == chat.message(message)
    assert chat.messages() == [edited]
    assert (edited != chat.message(message)) is False
    assert edited != message
    assert fork.add(edited)[0].text == "New."


def test_the_rest_api_names_them(server, chat):
    [message] = chat.add(U("Old."))
    chat.fork("사본, 1")
    chat.fork("b")
    edited = server.http.patch(f"{CHAT}/messages/{message.id}", json={"text": "New."})
    assert edited.json()["forks"] == ["b", "사본, 1"]
    erased = server.http.delete(CHAT)
    assert erased.status_code == 204
    assert erased.headers["x-galpi-forks"] == "b, %EC%82%AC%EB%B3%B8%2C%201"
    assert server.http.get(f"{CHAT}/forks").json() == ["b", "사본, 1"]
