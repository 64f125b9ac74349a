"""A formula is written once, for many nodes or for one. For a few nodes, Python is quicker than NumPy's overhead."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

Formula = Callable[[Any], Any]  # from rows to their scores, or from one row to its score
# NumPy takes longer to read a Python number than to add two short arrays, so formulas hold their numbers as these.
constant: Callable[[float], Any] = lru_cache(maxsize=4096, typed=True)(np.array)


class Arithmetic(NamedTuple):
    """What a formula needs beside the operators."""

    constant: Callable[[float], Any]
    column: Callable[[Any], Any]  # a live view, to index with the formula's argument
    maximum: Callable[[Any, Any], Any]
    minimum: Callable[[Any, Any], Any]
    where: Callable[[Any, Any, Any], Any]
    sqrt: Callable[[Any], Any]
    truncated: Callable[[Any], Any]


MANY = Arithmetic(constant, np.asarray, np.maximum, np.minimum, np.where, np.sqrt, lambda some: some.astype(np.int64))
ONE = Arithmetic(
    constant=lambda number: number,
    column=memoryview,
    maximum=lambda one, other: one if one > other else other,  # twice as quick as the built-in
    minimum=lambda one, other: one if one < other else other,
    where=lambda test, yes, no: yes if test else no,
    sqrt=math.sqrt,
    truncated=int,
)
