"""The translator, on Python that is made for the purpose."""

import importlib.util
import random
import shutil
from itertools import product

import pytest

from nidor_codegen.emit.c.functions import Translation
from nidor_codegen.emit.c.values import OutsideSubset
from tests.support.c_chips import WARNINGS, run

HEAD = """\
from array import array
WORDS = array("H", [0, 1, 40000, 65535])
LONGS = array("I", [0, 7, 70000, 3])
STATE = array("i", [0, 0])
def bump() -> int:
    STATE[0] += 1
    return STATE[0]
def count(words: "array[int]") -> int:
    return len(words)
"""
STATEMENTS = """
def loops(a: int, b: int) -> int:
    total = long = 0
    for step in range(b, a, -2):
        a += 1  # The range's end stays as it was.
        if step % 3 == 0:
            continue
        for _ in range(2):
            for _ in range(3):
                total -= step - a
    while True:
        long, b = long + 1, b >> 1
        if b in (0, -1):
            break
    return total * 100 + long + WORDS[-2]

def lazily(a: int, b: int) -> int:
    STATE[0] = 0
    if a > 0 and bump() > 0 or b > 0 and bump() > 5:
        STATE[1] = STATE[0] = STATE[0] * 10
    return STATE[0]
"""
INPUTS = list(product((-9, -4, -1, 0, 1, 6, 13), repeat=2))


def translation_of(source, folder):
    (path := folder / "made_up.py").write_text(HEAD + source)
    spec = importlib.util.spec_from_file_location("made_up", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return Translation(None, vars(module)), module


def expression(draw, depth):
    """Three levels of these stay within 31 bits."""
    if not depth:
        return draw(["a", "b", "a - b", "WORDS[a & 3]", "LONGS[b & 3]", "-3", "0", "5"])
    forms = (
        "X + X", "X - X", "X * (X % 7)", "X // (X | 1)", "X % (X | 1)", "X << (X & 3)",
        "X >> (X & 7)", "X & X", "X ^ X", "~X", "-X", "not X", "X and X", "X or X", "X if X else X",
        "X < X <= X", "X != X", "X not in (X, X)", "min(X, X, X)", "max(X, X)", "abs(X)",
    )  # fmt: skip
    first, *parts = draw(forms).split("X")
    return first + "".join(f"({expression(draw, depth - 1)}){part}" for part in parts)


@pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
def test_c_gives_pythons_answers_with_no_undefined_behaviour(tmp_path):
    draw = random.Random(1).choice
    sums = {f"sum{n}": expression(draw, 1 + n % 3) for n in range(150)}
    source = "".join(f"def {n}(a: int, b: int) -> int:\n    return {s}\n" for n, s in sums.items())
    translation, module = translation_of(source + STATEMENTS, tmp_path)
    names = [*sums, "loops", "lazily"]
    calls = (translation.expression(f"{name}(a, b)", a=0, b=0) for name in names)
    main = "".join(f'printf("%ld ", (long){call});' for call in calls)
    main = f'reset_state(); while (scanf("%d %d", &a, &b) == 2) {{ {main} }}'
    includes = "".join(f"#include <std{name}.h>\n" for name in ("bool", "int", "io"))
    program = f"{includes}{translation.source(main)}\nint main(void) {{ int a, b; {main} }}\n"
    (tmp_path / "sums.c").write_text(program)
    (tmp_path / "inputs").write_text(" ".join(f"{a} {b}" for a, b in INPUTS))
    checks = ("-fsanitize=undefined", "-fno-sanitize-recover=all", "-Werror=parentheses")
    run(tmp_path, "gcc", *WARNINGS[:2], *checks, "sums.c", "-o", "sums")
    printed = run(tmp_path, "sh", "-c", "./sums < inputs").split()
    cases = list(product(INPUTS, names))
    for (pair, name), answer in zip(cases, printed, strict=True):
        assert int(answer) == getattr(module, name)(*pair), (sums.get(name, name), pair)


@pytest.mark.parametrize(
    "statement",
    [
        "a = a / 2",
        "a = a * 1.5",
        "a = sum(word for word in WORDS)",
        "a = sum(WORDS)",
        "a = WORDS[1:]",
        "a = WORDS",
        "a, b = b, a",
        "a, b = divmod(a, 3)",
        "a = STATE[0] + bump()",
        "a = bump() or 1",
        "a = 0 < bump() < 5",
        "STATE[0] += bump()",
        "a = f(a, b)",
        "a = at",
        "for n in range(3): n = 1",
        "for b in range(3): pass",
        "for word in enumerate(WORDS): pass",
        "a = a in WORDS",
        "flag = 2",
        "assert a",
    ],
)
def test_what_c_would_do_otherwise_is_refused_with_its_line(statement, tmp_path):
    lines = ["def f(a: int, b: int) -> None:", "for at in range(a): flag = b > at", statement]
    translation, _ = translation_of("\n    ".join(lines), tmp_path)
    with pytest.raises(OutsideSubset, match=rf"made_up.py:{HEAD.count(chr(10)) + 3}: "):
        translation.expression("f(a, a)", a=0)


def test_len_is_refused_once_a_second_caller_brings_another_length(tmp_path):
    translation, _ = translation_of('FEW = array("H", [1])', tmp_path)
    calls = translation.expression("count(WORDS) + count(FEW)")
    with pytest.raises(OutsideSubset, match=r"made_up.py:9: len"):
        translation.source(calls)
