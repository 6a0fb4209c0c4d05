"""Renewing many leases at once, and outliving a clock that steps back."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from galpi import Memory
from galpi.errors import BusyError
from galpi.session import leases
from galpi.stores.contract import Claim
from tests.dialogue import say
from tests.servers.launch import KINDS
from tests.servers.relay import Relay

each_store = pytest.mark.parametrize("kind", KINDS)


def ahead_of(store, holder, seconds=30, user="u"):
    return store.read(user, claim=Claim("c", holder, seconds)).ahead


@each_store
def test_renewal_extends_own_places_and_revives_none(store):
    ahead_of(store, "kept", 1)
    ahead_of(store, "dead", 1)
    ahead_of(store, "elsewhere", 1, user="v")
    places = {("u", "c"): ["kept", "released"], ("v", "c"): ["elsewhere"], ("nobody", "c"): ["erased"]}
    assert store.renew(places, 30) == {"kept", "elsewhere"}
    store.read("u", claim=Claim("lapsed", "dead", 1))
    store.read("u", claim=Claim("left", "gone", 30))
    store.release("u", Claim("left", "gone", 30))
    time.sleep(1.1)
    assert (store.held("u"), store.held("nobody")) == ({"c"}, set())
    assert store.renew({("u", "c"): ["dead"]}, 30) == set()
    assert ahead_of(store, "next") == "kept"
    assert ahead_of(store, "next", user="v") == "elsewhere"


@each_store
def test_a_dead_workers_conversation_is_freed_though_the_clock_stepped_back(server, store, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0.5)
    store.read("u", claim=Claim("turn/c", "dead", 3600.5))  # as its place looks, an hour earlier
    with Memory(server.url) as memory:
        chat = memory.conversation("c", user="u")
        with pytest.raises(BusyError):
            say(chat, "Hello", timeout=0)
        time.sleep(0.6)
        assert say(chat, "Hello", timeout=0) == "ok"


@pytest.mark.parametrize("kind", ["postgres", "redis", "mongodb"])
def test_many_leases_are_renewed_in_few_round_trips(server, store, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 600)
    with Relay(server) as relay, Memory(relay.url) as memory:
        monkeypatch.setattr(leases, "RENEW_SECONDS", 600)
        own = memory._engine.sessions.leases
        held = [own.new(f"u{number % 100}", f"turn/{number}") for number in range(600)]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda lease: store.read(lease.user, claim=lease.claim), held))
        for lease in held:
            lease.began -= 600
        relay.delay = 0.03
        before = relay.round_trips
        own._renew_all()
        assert relay.round_trips - before < 60
        for lease in held:
            lease.end()
