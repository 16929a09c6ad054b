"""The user's own program: checked on the host, carried by an update, and contained on the unit."""

import json
from dataclasses import fields

import pytest

from nidor.core.errors import NidorError
from nidor.signal.verdicts import Verdict
from nidor.simulation.board.air import RecordedAir
from nidor.simulation.board.port import serve
from nidor.simulation.board.simulated import SimulatedBoard
from nidor_codegen import layout
from nidor_codegen.app import App, load_app
from nidor_codegen.board.file import board_toml
from nidor_codegen.bundle import build_bundle
from tests.firmware.test_app import CYCLE_S, WARM_UP_S
from tests.support.field import events, exhaust_air, store_of, vehicle_board
from tests.support.trained import exhaust_model

TELLS = """import json
def on_verdict(verdict):
    print(json.dumps({"event": "mine", "verdict": verdict}))
def on_ambient(air):
    print(json.dumps({"event": "air", "keys": sorted(air)}))
"""
FRAGMENTS = """import gc
kept = []
while (gc.collect(), gc.mem_free())[1] > 13_500: kept.append(bytes(200))"""
# As a timer would, of which the simulated board has none.
TIMER_HANGS = "from nidor_fw.sinks.app import App\nApp.work = lambda sink: time.sleep(99)"
SLEEPS = "while True:\n {0}try: time.sleep(1)\n {0}except: pass"


def in_a_call(statement, before=""):
    return f"import machine, sys, time\n{before}\ndef on_verdict(verdict):\n  {statement}\n"


@pytest.fixture
def unit():
    boards = []

    def installed(source=None, **sections):
        board = vehicle_board(exhaust_model(), **sections)
        boards.append(sim := SimulatedBoard(board, RecordedAir(exhaust_air())))
        app = source and App("mine.py", source)
        sim.install(build_bundle(exhaust_model(), board, sim.interpreter.arch, app))
        return sim

    yield installed
    for sim in boards:
        sim.close()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x = 1\r\n\r\ndef on_verdict(v)\r\n  pass", r"mine.py, line 3: expected ':'.\n  def on_v"),
        ("def on_verdict(v):\n  print(\u201chi\u201d)", "line 2: invalid character"),
        ("def on_verdict(v):\n  match v:\n    case 1: pass", "line 2: MicroPython refuses"),
        ("def on_verdict(v): pass\nreturn 1", "line 2: MicroPython refuses"),
        ("def on_verdikt(v): on_verdict(v)", "has no on_verdict"),
        ("class Mine:\n  def on_verdict(self, v): pass", "has no on_verdict"),
        ("", "has no on_verdict"),
        ("\ndef on_verdict(): pass", "line 2: on_verdict must take one argument"),
        ("on_verdict = print\ndef on_ambient(a, b): pass", "line 2: on_ambient must take one"),
        ("async def on_verdict(v): pass", "would never run"),
        ("def on_verdict(v):\n  if v: yield", "would never run"),
        ("on_verdict = print\n\n# 20 °C".encode("cp1252"), "line 3: this is not UTF-8"),
        ("on_verdict = print".encode("utf-16"), "line 1: this is not UTF-8. Save it as UTF-8"),
        ("on_verdict = print".encode("utf-16-le"), "line 1: .*null bytes"),
    ],
)
def test_what_the_host_can_see_is_refused_with_its_line(tmp_path, content, message):
    path = tmp_path / "mine.py"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(NidorError, match=message):
        load_app(path, "xtensawin")


def test_a_file_from_notepad_is_built_as_it_was_meant(cli, tmp_path):
    source = "# 20 °C\n" + TELLS
    (app := tmp_path / "mine.py").write_bytes(source.replace("\n", "\r\n").encode("utf-8-sig"))
    (model := tmp_path / "model.json").write_text(exhaust_model().to_json())
    assert cli("build", model, "--app", app, "-o", tmp_path / "out", "--json").json["app"]
    assert (tmp_path / "out/source/nidor_app.py").read_text("utf-8") == source
    assert (tmp_path / "out/board/nidor/a/nidor_app.mpy").is_file()


def test_it_is_given_the_keys_of_predict_and_each_minutes_air(unit):
    sim = unit(TELLS, valve=None)
    said = events(sim.run_for(200))
    sim.held_to_sample = True
    said += events(sim.run_for(40))
    (told,), (mine,) = ([e for e in said if e["event"] == kind] for kind in ("verdict", "mine"))
    assert {field.name for field in fields(Verdict)} <= set(mine["verdict"])
    assert (mine["verdict"]["best"], mine["verdict"]["number"]) == (told["best"], told["number"])
    assert len(mine["verdict"]["features"]) > 6
    assert {"levels", "air_type", "smelling"} <= set(next(e["keys"] for e in said if "keys" in e))


@pytest.mark.parametrize(
    ("source", "text", "stopped", "resets"),
    [
        (in_a_call("verdict['lable']"), "on_verdict raised KeyError at line 4: ", False, []),
        (in_a_call("sys.exit()"), "on_verdict raised SystemExit at line 4", False, []),
        (in_a_call("pass", "import helper"), "the import raised ImportError at line 2", True, []),
        (in_a_call(SLEEPS.format("   ")), "on_verdict hung for 5 s", True, ["watchdog"]),
        (in_a_call("pass", SLEEPS.format("")), "the import hung for 5 s", True, ["watchdog"]),
        (in_a_call("machine.reset()"), "on_verdict hung for 5 s, or reset", True, ["hard"]),
        (in_a_call("machine.RTC().memory('x'); time.sleep(9)"), "a call hung", True, ["watchdog"]),
        (in_a_call("pass", TIMER_HANGS), "a call hung", True, ["watchdog", "watchdog"]),
    ],
    ids=[
        "raises",
        "exits",
        "import raises",
        "hangs",
        "import hangs",
        "resets",
        "wipes the mark",
        "timer hangs",
    ],
)
def test_a_program_that_fails_is_logged_once_and_the_nose_goes_on(
    unit, tmp_path, source, text, stopped, resets
):
    sim = unit(source)
    said = events(sim.run_for(2 * WARM_UP_S + 3 * CYCLE_S))
    (trouble,) = (event for event in said if event["event"] == "app")
    assert (trouble["text"][: len(text)], trouble["stopped"]) == (text, stopped)
    assert sim.resets[1:] == resets
    store = store_of(sim, tmp_path)
    assert list(store.records()["late_ticks"])[:3] == [0, 0, 0]
    assert text in store.notes().set_index("note")["text"]["app"]


def test_a_stopped_program_runs_again_at_a_power_up_and_not_before(unit):
    sim = unit(in_a_call("pass", "print('started')\ntime.sleep(9)"))
    assert sim.run_for(20).count("started") == 1
    sim.send(b"\x03")
    sim.run_for(1)
    sim.send(b"\x04")
    printed = sim.run_for(20)
    assert "started" not in printed
    assert events(printed, "app")[0]["stopped"]
    sim.cut_power()
    assert sim.run_for(20).count("started") == 1


def test_a_slow_program_is_stopped_only_where_it_holds_up_readings(unit):
    source = in_a_call("time.sleep(2)") + "on_ambient = on_verdict"
    assert not events(unit(source).run_for(WARM_UP_S + CYCLE_S), "app")
    said = events(unit(source, valve=None).run_for(WARM_UP_S + 300), "app")
    assert [event["stopped"] for event in said] == [False, True]
    assert said[0]["text"] == "on_ambient held up the readings for 2.0 s"


@pytest.mark.parametrize(
    "source",
    [
        in_a_call("while True: kept.append(bytes(500))", "kept = []"),
        in_a_call("pass", "\n".join(f"def f{n}(): return 'text {n} text'" for n in range(600))),
        in_a_call("kept.append([bytes(200) for _ in range(20)])", FRAGMENTS),
    ],
    ids=["hoards", "is too large", "fragments"],
)
def test_a_program_that_fills_the_heap_costs_one_restart(unit, source):
    sim = unit(source)
    if not sim.interpreter.is_micropython:
        pytest.skip("only MicroPython has a limited heap")
    said = events(sim.run_for(2 * WARM_UP_S + CYCLE_S), "verdict", "app", "error")
    (trouble,) = (event for event in said if event["event"] != "verdict")
    assert "too little memory" in trouble["text"]
    assert said[-1]["event"] == "verdict"
    assert sim.resets == ["power", "hard"]


def test_memory_that_is_taken_outside_a_call_counts_too(unit):
    source = f"""import gc
from nidor_fw.loop import Loop
begin = Loop.begin
def like_a_timer(loop):
    exec({FRAGMENTS.replace("13_500", "10_000")!r}, globals())
    begin(loop)
Loop.begin, on_verdict = like_a_timer, len"""
    sim = unit(source, valve=None)
    if not sim.interpreter.is_micropython:
        pytest.skip("only MicroPython has a limited heap")
    (trouble,) = events(sim.run_for(WARM_UP_S + 70), "app", "error")
    assert trouble["text"] == "the program left too little memory for the nose"


def test_flashing_keeps_the_app_until_it_is_removed_and_the_host_sees_it_hang(cli, unit, tmp_path):
    sim = unit()
    (model := tmp_path / "model.json").write_text(exhaust_model().to_json())
    (board := tmp_path / "board.toml").write_text(board_toml(sim.board))
    (app := tmp_path / "mine.py").write_text(in_a_call("print('smelt'); time.sleep(60)"))
    with serve(sim, speed=1e5) as port:
        on = ("--port", port.name)
        flash = ("flash", "--board", board, *on)
        assert cli(*flash, "--app", app, "--json").json["app"] == "mine.py"
        app.unlink()
        assert "keeps its app, mine.py" in cli(*flash, model).stdout
        sim.speed = 100  # The watchdog must wait for the monitor.
        assert not cli(*flash, model, "--json").json["changed"]
        lines = cli("monitor", *on, "--stream", "--verdicts", 2).stdout.splitlines()
        streamed = {event["event"]: event for event in map(json.loads, lines)}
        assert streamed["print"]["text"] == "smelt"
        assert streamed["app"]["stopped"]
        predicted = {field.name for field in fields(Verdict)} - {"recording", "features"}
        assert predicted | {"time"} <= set(streamed["verdict"])
        assert "In mine.py, on_verdict hung for 5 s" in cli("status", *on).stderr
        assert cli(*flash, model, "--remove-app", "--json").json["app"] is None
        status = cli("status", *on, "--json").json
        assert (status["app"], status["app_trouble"]) == (None, None)


def test_what_an_app_prints_is_never_taken_for_the_units_own_words(cli, unit):
    texts = ['{"event": "health"}', '{"event": "verdict"}', "@home", "no line end"]
    sim = unit(in_a_call(f"print(*{texts!r}, sep='\\n', end='')"))
    with serve(sim, speed=300) as port:
        lines = cli("monitor", "--port", port.name, "--stream", "--verdicts", 2).stdout.splitlines()
    said = [(event["event"], event.get("text")) for event in map(json.loads, lines)]
    first = said.index(("verdict", None))
    assert said[first + 1 : first + 5] == [("print", text) for text in texts]


def test_an_app_that_cannot_be_read_back_is_not_dropped_unasked(cli, unit, tmp_path):
    sim = unit(TELLS)
    sim.write_files({"/nidor/a/app.py.gz": b"damaged"})
    (app := tmp_path / "other.py").write_text("import helper\non_verdict = print")
    with serve(sim, speed=100) as port:
        flash = ("flash", "--board", "esp32-devkit", "--port", port.name)
        assert "mine.py, cannot be read back" in cli(*flash).error
        assert "In other.py, the import raised ImportError" in cli(*flash, "--app", app).stderr


def test_a_main_py_that_imports_the_loader_is_kept_and_contained(cli, unit):
    sim = unit()
    main = "from nidor_loader import run\ndef show(v):\n  print(1); v['lable']\nrun(show)\n"
    sim.write_files({layout.MAIN: main})
    (trouble,) = events(sim.run_for(WARM_UP_S + CYCLE_S), "app")
    assert "KeyError at line 3" in trouble["text"]
    with serve(sim, speed=100) as port:
        watched = cli("monitor", "--port", port.name, "--verdicts", 2)
        assert "Your app says: 1" in watched.stdout
        assert "In main.py, on_verdict raised" in cli("status", "--port", port.name).stderr
        flashed = cli("flash", "--board", "esp32-devkit", "--port", port.name, "--json").json
    assert not any("main.py" in warning for warning in flashed["warnings"])
    assert sim.read_file(layout.MAIN) == main.encode()
