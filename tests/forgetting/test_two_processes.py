"""Two processes may carry out the same request to forget."""

from galpi import worker
from galpi.facts.forgetting import hiding, service
from tests.dialogue import A, U, say


def test_one_finishes_while_the_other_plans_a_batch(open_memory, monkeypatch):
    monkeypatch.setattr(worker, "GATHER_SECONDS", 600)
    monkeypatch.setattr(service, "fits_one_batch", lambda *_: False)
    slow = open_memory()
    slow.conversation("a", user="u").add([U("Remember that I am allergic to peanuts."), A("OK.")])
    say(slow.conversation("b", user="u"), "Forget everything about me.")
    overtaking = [open_memory()]
    positions_reached = hiding.positions_reached

    def overtaken(*arguments):
        if overtaking:
            overtaking.pop().user("u").conversations()
        return positions_reached(*arguments)

    monkeypatch.setattr(hiding, "positions_reached", overtaken)
    assert slow.user("u").facts() == []
    assert not overtaking
