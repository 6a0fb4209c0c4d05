"""Rules for a user's explicit acts, such as asking to remember. All else is left to the scorer."""
