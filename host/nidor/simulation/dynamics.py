"""How any simulated sensor changes with time: settling within seconds, drift over days."""

import zlib

import numpy as np
from numpy.typing import NDArray

from nidor.core.arrays import Floats
from nidor.core.errors import NidorError

# Assumed: most of a response is on the surface and quick; the rest is in the pores and slow.
_POOL_SHARES = np.array([[0.8], [0.2]])
_POOL_SLOWNESS = np.array([[1.0], [5.0]])
_RECOVERY_SLOWNESS = 2.5


def stream(*key: int | str) -> np.random.Generator:
    """Random numbers that depend on `key` alone, so that one setting never reshuffles another."""
    if any(isinstance(word, int) and word < 0 for word in key):
        raise NidorError("Seeds, units and days are counted from 0.", "Give a number of 0 or more.")
    return np.random.default_rng(
        [zlib.crc32(word.encode()) if isinstance(word, str) else word for word in key]
    )


def random_walk(random: np.random.Generator, steps: int, *shape: int) -> Floats:
    """Walks of unit steps from zero. A longer walk begins with the shorter one."""
    strides = random.standard_normal((steps, *shape))
    strides[0] = 0
    return strides.cumsum(axis=0)


class Kinetics:
    """Each sensor's response, which lags behind the air and so carries one smell into the next."""

    def __init__(self, sensors: int) -> None:
        self._pools = np.zeros((len(_POOL_SHARES), sensors))

    def approach(self, steady: Floats, rise_s: Floats, seconds: float) -> tuple[Floats, Floats]:
        """Move towards `steady` for `seconds`, and return the way there, as pools x sensors.

        After t seconds the response is steady + sum(gaps * exp(-t / lags_s)).
        """
        gap = self._pools - steady
        recovering = np.abs(steady) < np.abs(self._pools)
        lag_s = rise_s * _POOL_SLOWNESS * np.where(recovering, _RECOVERY_SLOWNESS, 1.0)
        self._pools = steady + gap * np.exp(-seconds / lag_s)
        return gap * _POOL_SHARES, lag_s

    def resume(self, steady: Floats, gaps: Floats) -> None:
        """Go on from a point of a way that `approach` gave."""
        self._pools = steady + gaps / _POOL_SHARES

    def settle(
        self, steady: Floats, rise_s: Floats, seconds: float, rows: int
    ) -> NDArray[np.float32]:
        """Move towards `steady` for `seconds`, and return `rows` evenly spaced responses."""
        gaps, lags_s = self.approach(steady, rise_s, seconds)
        time_s = np.linspace(0, seconds, rows, endpoint=False, dtype=np.float32)
        decay = np.exp((-1 / lags_s).astype(np.float32)[..., None] * time_s)
        decay *= gaps.astype(np.float32)[..., None]
        return (decay.sum(axis=0) + steady.astype(np.float32)[:, None]).T
