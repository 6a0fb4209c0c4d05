"""The profile: what users say about themselves, and what they ask for from now on."""
