"""What every store must pass. Subclass `StoreConformance` in a pytest module and give it a `location`.

class TestMyStore(StoreConformance):
    @pytest.fixture
    def location(self): ...  # an empty store: what `Memory` takes, or a function that opens a `Store`
"""

import pytest

pytest.register_assert_rewrite(f"{__name__}.primitives", f"{__name__}.conversations")

from galpi.testing.conformance.conversations import Conversations  # noqa: E402
from galpi.testing.conformance.primitives import Primitives  # noqa: E402


class StoreConformance(Primitives, Conversations):
    """All the tests that a store must pass."""


__all__ = ["StoreConformance"]
