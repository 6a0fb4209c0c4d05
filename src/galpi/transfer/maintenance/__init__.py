"""Work on a whole store: copying it and checking it."""
