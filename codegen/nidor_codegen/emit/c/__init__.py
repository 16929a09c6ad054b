"""The whole nose in C99, translated from the firmware's own Python.

The firmware's objects are first built in CPython, so a constructor may do anything. They become
C's data (data.py), and their other methods become its functions (functions.py, expressions.py).
Whatever the model settles is settled here, so code that a model cannot reach is left out.

All other code that `Loop.feed` reaches keeps to this subset, or `OutsideSubset` names its line:

- Values are ints, bools, and the arrays, tuples, tables and objects that `__init__` made. A name
  keeps one type. A function returns None, an int or a bool, and never calls itself.
- After `__init__`, only int and bool attributes and the items of arrays are assigned.
- Statements are assignments, `if`, `while`, and `for` over a `range` or a tuple.
- Expressions have integer operators, comparisons, `and`, `or`, `not`, `x if c else y`,
  `x in (a, b)`, `min`, `max`, `abs`, and `len` where every array that can come there has one
  length. There are no slices, comprehensions, floats or strings.
- A call that changes something is not combined with a read of an array or an attribute.
"""
