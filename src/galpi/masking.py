"""A Memory's mask, applied to all that it is given."""

from collections.abc import Mapping, Sequence

from galpi.messages.message import Message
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
        self,
        messages: Sequence[Message],
        previous: Message | None = None,
        *,
        user: str | None = None,
        known: Mapping[str, str] | None = None,
    ) -> list[Message]:
        """`previous` comes before them, and may have asked for a value. `known` values are hidden too."""
        if not self.mask:
            return list(messages)
        recent = self.recent_values.of(user) if user else {}
        masked = mask_with_known_values(self.mask, messages, previous, {**recent, **(known or {})})
        if user and masked.values:
            self.recent_values.add(user, masked.values)
        return masked.messages

    def imported(self, messages: Sequence[Message], user: str) -> tuple[list[Message], dict[str, str]]:
        """An imported conversation, masked, and the values found in it, each with its kind.

        Recent values are not looked for: a second import knows the conversation by its masked text.
        """
        if not self.mask:
            return list(messages), {}
        masked = mask_with_known_values(self.mask, messages, None, {})
        if masked.values:
            self.recent_values.add(user, masked.values)
        return masked.messages, masked.values

    def text(self, text: str, *, user: str | None = None, known: Mapping[str, str] | None = None) -> str:
        return self.messages([Message("user", text)], user=user, known=known)[0].text

    def note_keyed(self, key: str, text: str, user: str) -> None:
        """Remember a value that only its key gives away, as in `password: ...`."""
        self.messages([Message("user", metadata={key: text})], user=user)
