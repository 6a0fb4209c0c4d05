"""Data in and out: imports, exports, and copying and checking a whole store."""
