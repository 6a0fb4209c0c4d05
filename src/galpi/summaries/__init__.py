"""Rolling summaries of the turns that leave the window."""
