"""Repeated fits, on every core or on the joblib backend that the user selects."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  It has a BLAS of its own, which `_pools` must find loaded.
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from nidor import progress

_Result = TypeVar("_Result")


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[object]:
    """BLAS may round differently with more threads, and a seed must always give one result."""
    return _pools().limit(limits=1)


def run_all(
    function: Callable[..., _Result],
    jobs: Sequence[tuple[Any, ...]],
    description: str,
    brief: bool = False,
) -> list[_Result]:
    """Call `function` with each job's arguments.

    `brief` work is not worth starting processes, and on threads it would only fight for the GIL.
    """
    pool = Parallel(n_jobs=1 if brief or len(jobs) == 1 else -1, return_as="generator")
    with one_blas_thread():
        results = pool(delayed(_on_one_thread)(function, job) for job in jobs)
        return list(progress.track(results, description, len(jobs)))


def _on_one_thread(function: Callable[..., _Result], job: tuple[Any, ...]) -> _Result:
    with one_blas_thread(), progress.shown_by(None):
        return function(*job)
