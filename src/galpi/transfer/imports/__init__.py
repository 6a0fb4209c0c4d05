"""Conversation files that people bring: one reader for each format."""
