"""Turns of galpi and of its peers, each in a process of its own, in alternating rounds."""
