"""Forgetting. A request in the chat hides, and can be undone. The application's call is final.

`requests` recognises a request, `targets` works out what it means, `echoes` finds where that was repeated,
and `sweep` mutes it. `service` runs those steps.
"""
