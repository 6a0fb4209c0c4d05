"""Events: what was said about a day to come, found by that day."""
