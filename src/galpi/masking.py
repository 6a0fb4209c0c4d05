"""A Memory's mask, applied to all that it is given."""

from collections.abc import Sequence

from galpi.messages.message import Json, Message
from galpi.privacy.masking.mask import Mask, mask_with_known_values
from galpi.recent_secrets import RecentValues
from galpi.session.cache import SessionCache


class Masking:
    """Without a mask, each method returns what it was given.

    With a `user`, it also hides the values that they gave away recently, and remembers those that it finds.
    """

    def __init__(self, mask: Mask | None, sessions: SessionCache) -> None:
        self.mask = mask
        self.before_model = bool(mask and mask.before_model)  # whether the model, too, gets masked text
        self.recent_values = RecentValues(sessions)

    def messages(
        self, messages: Sequence[Message], previous: Message | None = None, *, user: str | None = None
    ) -> list[Message]:
        """`previous` comes before them, and may have asked for a value."""
        if not self.mask:
            return list(messages)
        known = self.recent_values.of(user) if user else {}
        masked = mask_with_known_values(self.mask, messages, previous, known)
        if user and masked.values:
            self.recent_values.add(user, masked.values)
        return masked.messages

    def text(self, text: str, *, user: str | None = None) -> str:
        return self.messages([Message("user", text)], user=user)[0].text

    def metadata(self, metadata: Json, *, user: str | None = None) -> Json:
        return self.messages([Message("user", metadata=metadata)], user=user)[0].metadata
