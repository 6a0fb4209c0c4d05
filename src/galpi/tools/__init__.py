"""Tools with which a model searches, reads and changes its memory. `memory_tools` is the entry point."""
