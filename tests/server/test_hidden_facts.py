from tests.serving import serving

USER = "/v1/users/jimin"
CHAT = USER + "/conversations/c"


def test_a_turn_says_what_it_hid(memory):
    with serving(memory) as served:
        told = served.http.post(CHAT + "/turns", json={"question": "I live in Leeds.", "answer": "Nice."})
        asked = served.http.post(CHAT + "/turns", json={"question": "Forget where I live.", "answer": "OK"})
        served.http.post(CHAT + "/undo")
        restored = served.http.get(USER + "/facts").json()["items"]
    assert told.json()["hidden"] == []
    assert [fact["text"] for fact in restored] == ["I live in Leeds."]
    assert asked.json()["hidden"] == restored
