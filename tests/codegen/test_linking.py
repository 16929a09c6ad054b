"""What the build does to save a unit's heap, tried on made-up modules."""

import sys
from types import ModuleType

import pytest

from nidor.simulation.board.simulated import ScriptError, SimulatedBoard
from nidor_codegen.emit.linking import linked
from nidor_codegen.emit.mpy import BYTECODE, compile_source
from nidor_codegen.emit.spent import spent_source

MODULES = {
    "nidor_fw/log.py": """
from nidor_fw.wire import size as wire_size
LIMIT = const(2)
calls = 0
def size(text):
    global calls
    calls += 1
    return wire_size(text) * LIMIT
""",
    "nidor_fw/wire.py": """
LIMIT = const(3)
calls = 10
def len(text):
    return 100
def size(text):
    global calls
    calls += 1
    return len(text) + LIMIT + calls
""",
    "nidor_fw/app.py": """
from nidor_fw.log import size
def sizes():
    from nidor_fw.wire import size as raw
    return size("ab"), raw("ab"), len("ab")
""",
}
UNIT = """
def helper(): pass
def kept(): helper()
def in_lambda(): pass
def in_generator(): pass
def table(): pass
def steps():
    yield
    in_generator()
class Base:
    def __init__(self): pass
class Again(Base):
    def __init__(self): super().__init__()
class Unit:
    def __init__(self):
        self.hooks = table(), kept, lambda: in_lambda(), steps(), self.prepare()
    def prepare(self): pass
    def run(self): Again()
    def for_a_host(self): pass
    def asked(self): pass
def _start_unit(): return Unit()
def main(): _start_unit().run()
"""


def test_merged_modules_keep_their_own_meaning_of_a_shared_name(monkeypatch):
    sources = linked(MODULES, [["nidor_fw/log.py", "nidor_fw/wire.py"]])
    assert "nidor_fw.wire" not in sources["nidor_fw/app.py"]
    for name in ("log", "wire", "app"):
        module = ModuleType(name)
        module.const = int
        exec(sources[f"nidor_fw/{name}.py"], vars(module))
        monkeypatch.setitem(sys.modules, f"nidor_fw.{name}", module)
    assert module.sizes() == (228, 115, 2)
    assert sys.modules["nidor_fw.log"].calls == 1
    assert sys.modules["nidor_fw.wire"].size("") == 116


def test_only_what_a_started_unit_cannot_reach_is_freed(monkeypatch):
    text = spent_source({"app": UNIT}, ["def later(unit): unit.asked()"], {})
    exec(UNIT, vars(app := ModuleType("app")))
    monkeypatch.setitem(sys.modules, "app", app)
    exec(text, {})
    owners = app, app.Base, app.Again, app.Unit
    freed = {(o.__name__, k) for o in owners for k, it in vars(o).items() if it is None}
    assert {pair for pair in freed if pair[1][0] != "_" or pair[1] == "__init__"} == {
        ("app", "table"),
        ("Unit", "__init__"),
        ("Unit", "prepare"),
        ("Unit", "for_a_host"),
    }


def test_a_traceback_gives_the_line_at_which_each_function_begins():
    source = "\n" * 3000 + "def f(a, b, c, d, e=5, *, k):\n    g = lambda: a\n    1 / (g() - k)\n"
    with SimulatedBoard() as sim:
        if not sim.interpreter.is_micropython:
            pytest.skip("CPython loads no .mpy file")
        sim.write_files({"/lib/far.mpy": compile_source(source, "far", BYTECODE)})
        with pytest.raises(ScriptError, match=r'"far", line 3002, in f\s+ZeroDivisionError'):
            sim.execute("import far\nfar.f(1, 2, 3, 4, k=1)")
