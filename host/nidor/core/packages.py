"""The dependencies that pip leaves out where they have no wheel. pyproject.toml says where."""

from collections.abc import Iterator
from contextlib import contextmanager

from nidor.core.errors import NidorError

_ON_ARM = (
    "On Windows for Arm, install the x64 build of Python, which runs there too, and give it "
    '`pip install "nidor[full]"`.'
)
_OLDER = 'Use Python 3.14, or run `pip install "nidor[full]"`, which may need a C compiler.'
# By module: its package, what that does, and how to get it.
_OPTIONAL = {
    "esptool": ("esptool", "installs MicroPython", _ON_ARM),
    "littlefs": ("littlefs-python", "holds the simulated board's files", _OLDER),
    "mpy_cross": ("mpy-cross", "compiles the firmware", _ON_ARM),
    "nicegui": ("nicegui", "draws the studio and the figures", _ON_ARM),
    "pyarrow": ("pyarrow", "reads and writes tables", _ON_ARM),
    "python_calamine": ("python-calamine", "reads tables", _ON_ARM),
}


def missing(module: str) -> NidorError:
    package, job, remedy = _OPTIONAL[module]
    cause = f"This needs {package}, which {job}. pip leaves it out where it has no ready build."
    return NidorError(cause, remedy)


@contextmanager
def missing_packages_explained() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if (module := (error.name or "").partition(".")[0]) not in _OPTIONAL:
            raise
        raise missing(module) from error
