"""`nidor studio`: a project folder in the browser. It reaches the library only through `api`."""
