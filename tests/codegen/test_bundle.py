import re

import numpy as np
import pytest

from nidor.core.errors import NidorError
from nidor_codegen.board import load_board
from nidor_codegen.bundle import build_bundle
from nidor_codegen.emit.model import model_source
from nidor_codegen.model.sections import Compensation
from nidor_codegen.model.trees import Forest, Tree
from tests.support.trained import exhaust_model

ARCH_CODES = {"bytecode": 0, "xtensawin": 10, "rv32imc": 11}


def with_trees(model, count):
    chain = Tree(
        features=[*np.ravel([(0, -1)] * 30).tolist(), -1],
        values=[*np.ravel([(cut, cut % 2) for cut in range(30)]).tolist(), 0],
    )
    last = model.stages[-1].model_copy(
        update={"forest": Forest(trees=(chain,) * count), "odds": None}
    )
    return model.replace(stages=(*model.stages[:-1], last))


@pytest.mark.parametrize(
    ("board", "arch"),
    [("esp32-devkit", "xtensawin"), ("esp32-c3", "rv32imc"), ("esp32-devkit", "bytecode")],
)
def test_a_bundle_is_compiled_for_its_chip_and_within_budget(board, arch):
    board = load_board(board)
    bundle = build_bundle(exhaust_model(), board, "bytecode" if arch == "bytecode" else None)
    assert bundle.files["nidor_fw/loop.mpy"][2] >> 2 == ARCH_CODES[arch]
    assert bundle.native_bytes <= board.native_budget_bytes
    assert bundle.largest_function_bytes <= 4000
    assert (bundle.native_bytes == 0) == (arch == "bytecode")


def test_a_forest_too_large_for_native_code_becomes_a_table():
    bundle = build_bundle(with_trees(exhaust_model(), 100), load_board("esp32-devkit"))
    assert "walk(FOREST_" in bundle.sources["nidor_model.py"]
    assert bundle.native_bytes <= 20_000


def test_a_model_too_large_for_the_heap_is_refused():
    with pytest.raises(NidorError, match=r"kB of RAM, and esp32-devkit can spare.*keep="):
        build_bundle(with_trees(exhaust_model(), 500), load_board("esp32-devkit"))


def test_a_c3_has_less_to_spare_since_its_native_code_takes_heap():
    def spare_kb(chip):
        board = load_board("esp32-devkit").model_copy(update={"chip": chip})
        with pytest.raises(NidorError, match="kB of RAM") as refusal:
            build_bundle(with_trees(exhaust_model(), 500), board)
        return int(re.search(r"spare (\d+)", str(refusal.value))[1])

    assert 25 < spare_kb("esp32c3") < spare_kb("esp32") - 5


def test_names_stay_text_in_generated_code():
    classes = ('a"b', "=SUM(A1)", "柴油", "x\nraise SystemExit", "'''\\")
    sensors = tuple(f"{name}\n{number}" for number, name in enumerate([*classes, "<b>"]))
    model = exhaust_model().replace(classes=classes, sensors=sensors)
    exec(model_source(model), module := {})
    assert (classes, sensors) == (module["CLASSES"], module["SENSORS"])
    assert build_bundle(model, None, "xtensawin").sources["nidor_model.py"].isascii()


def test_build_reports_sizes_and_never_replaces_other_files(cli, tmp_path):
    model = tmp_path / "model.json"
    model.write_text(exhaust_model().to_json())
    arguments = ("build", model, "--board", "esp32-devkit", "--json", "-o")
    first = cli(*arguments, tmp_path / "out").json
    (tmp_path / "out/board/boot.py").write_text("mine")
    assert first == cli(*arguments, tmp_path / "out").json
    assert (tmp_path / "out/board/boot.py").read_text() == "mine"
    assert 0 < first["native_bytes"] < first["ram_bytes"]
    assert first["flash_bytes"] > first["native_bytes"]
    assert "def vote_" in (tmp_path / "out/source/nidor_model.py").read_text()
    (tmp_path / "source").mkdir()
    assert "not from nidor build" in cli(*arguments, tmp_path).error


def test_a_retraining_that_finds_a_climate_effect_changes_no_firmware():
    model, board = exhaust_model(), load_board("esp32-devkit")
    nothing = (0,) * len(model.sensors)
    firmware = []
    for per_degree in (nothing, (369, *nothing[1:])):
        climate = Compensation(
            temperature_cc=2000, humidity_cg_m3=900, per_degree=per_degree, per_gram=nothing
        )
        files = build_bundle(model.replace(compensation=climate), board).files
        firmware.append({path: files[path] for path in files if path.startswith("nidor_fw/")})
    assert firmware[0] == firmware[1]
