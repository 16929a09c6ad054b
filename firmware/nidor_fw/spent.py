"""Importing this frees the code that a started unit cannot reach. The build writes the rest."""
