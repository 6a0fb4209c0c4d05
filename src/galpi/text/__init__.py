"""Plain text in Korean and English: sentences, words, dates and follow-ups. It knows nothing of messages."""
