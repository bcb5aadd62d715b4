"""Models as plain data, in files and pickles."""
