"""Typed, cached and encrypted records over the store contract. All that changes a conversation is here."""
