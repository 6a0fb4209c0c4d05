"""One module for each format. Each is imported when a file first needs it."""
