"""Rolling summaries of the turns that leave the window, and a note on each conversation."""
