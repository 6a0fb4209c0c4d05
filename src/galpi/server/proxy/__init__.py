"""Chat Completions, Responses and Messages, with memory, in front of a server that speaks the same."""
