"""All that is held on a user: as one document, and as Markdown or OpenAI JSON Lines made from it."""
