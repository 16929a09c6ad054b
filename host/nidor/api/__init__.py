"""One function for each command. None of them prints or prompts; see docs/guides/python.md."""
# ruff: noqa: F401

from importlib import import_module
from typing import TYPE_CHECKING

from nidor.api.results import NextStep, Result
from nidor.api.signatures import Help, Parameter, parameters
from nidor.progress import Cancelled, cancelled_by, shown_by, stop_if_cancelled
from nidor_codegen.errors import NidorError, Option, options_spelled_by

# Imported on first use, so that a quick command does not wait for the others.
_HOMES = {
    "board_files": "boards boards_copy boards_diagram boards_list boards_parts boards_prune "
    "boards_sensors boards_show",
    "browsing": "Curve Listing curves_in curves_read doubts_in recordings_in",
    "calibration": "calibrate",
    "datasets": "import_ label",
    "demo_run": "demo",
    "field_view": "FieldView RecordTrace UnknownSmell",
    "live": "Answer Exposures Person monitor record",
    "folders": "contents",
    "models": "build export",
    "prediction": "predict",
    "setting_up": "board_svg board_text check_board ports save_board",
    "simulation": "SimulatedUnit sim simulate_drive simulate_exhaust simulate_scenario "
    "simulate_score simulate_survey",
    "surveys": "pmf survey",
    "trained": "Trained deployed_model keep_model recorded_on trained_model",
    "training": "compare train",
    "units": "doctor flash pull status",
    "watch": "History LinkLost Watch await_unit event_text",
    "watching": "Cell StretchResult model_map record_stretch",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}

if TYPE_CHECKING:
    from nidor.api.board_files import (
        boards,
        boards_copy,
        boards_diagram,
        boards_list,
        boards_parts,
        boards_prune,
        boards_sensors,
        boards_show,
    )
    from nidor.api.browsing import Curve, Listing, curves_in, curves_read, doubts_in, recordings_in
    from nidor.api.calibration import calibrate
    from nidor.api.datasets import import_, label
    from nidor.api.demo_run import demo
    from nidor.api.field_view import FieldView, RecordTrace, UnknownSmell
    from nidor.api.folders import contents
    from nidor.api.live import Answer, Exposures, Person, monitor, record
    from nidor.api.models import build, export
    from nidor.api.prediction import predict
    from nidor.api.setting_up import board_svg, board_text, check_board, ports, save_board
    from nidor.api.simulation import (
        SimulatedUnit,
        sim,
        simulate_drive,
        simulate_exhaust,
        simulate_scenario,
        simulate_score,
        simulate_survey,
    )
    from nidor.api.surveys import pmf, survey
    from nidor.api.trained import Trained, deployed_model, keep_model, recorded_on, trained_model
    from nidor.api.training import compare, train
    from nidor.api.units import doctor, flash, pull, status
    from nidor.api.watch import History, LinkLost, Watch, await_unit, event_text
    from nidor.api.watching import Cell, StretchResult, model_map, record_stretch
else:

    def __getattr__(name: str) -> object:
        if name not in _HOME_OF:
            raise AttributeError(f"module 'nidor.api' has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOME_OF]
