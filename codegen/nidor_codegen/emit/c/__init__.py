"""The whole nose in C99, translated from the firmware's own Python.

The firmware's objects are first built in CPython, so a constructor may do anything. They become
C's data (data.py), and their other methods become its functions (functions.py, expressions.py).
Whatever the model settles is settled here, so code that a model cannot reach is left out.
docs/architecture.md states the subset, and anything else raises `OutsideSubset`.
"""
