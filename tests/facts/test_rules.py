"""Every rule's own examples."""

import pkgutil
from importlib import import_module

import pytest

import galpi.facts
from galpi.facts.acts.rule import Rule


def rules_in(value):
    if isinstance(value, Rule):
        yield value
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from rules_in(item)


MODULES = [import_module(found.name) for found in pkgutil.walk_packages(galpi.facts.__path__, "galpi.facts.")]
RULES = list(dict.fromkeys(rule for m in MODULES for value in vars(m).values() for rule in rules_in(value)))


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.matches[0])
def test_a_rule_takes_its_examples_and_no_others(rule):
    assert rule.rejects
    assert [text for text in rule.matches if not rule.search(text)] == []
    assert [text for text in rule.rejects if rule.search(text)] == []
