"""The interactive page: its data from Python, and its behaviour in the JavaScript modules here."""
