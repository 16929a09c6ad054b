"""What a running unit holds of the firmware."""

from itertools import chain

from nidor_codegen.board import Board
from nidor_codegen.emit.linking import Groups, linked, origins
from nidor_codegen.emit.spent import spent_source
from nidor_codegen.emit.tables import compensation_of
from nidor_codegen.firmware import PACKAGE, firmware_sources, imports, module_name
from nidor_codegen.model import Model

_SPENT = f"{PACKAGE}/spent.py"


def groups_of(model: Model | None, board: Board, board_text: str) -> Groups:
    """The firmware that a running unit holds, as the few modules that it is merged into.

    A host that needs only the log, the nose or the parts loads no more than those.
    """
    health = model.health if model else None
    steady = bool(model and model.trace.steady)
    is_imported = {
        "recorder": not model,
        "steady": steady,
        "onset": not steady and not board.has_valve,
        "shape": health and any(limits.shape for limits in health.limits),
        "stillness": health and health.leashes,
    }
    parts = [name for name in imports(board_text) if not name.startswith(f"{PACKAGE}.sinks.")]
    roots = {
        "log": [f"{PACKAGE}.sinks.log"],
        "loop": [f"{PACKAGE}.{module}" for module, imported in is_imported.items() if imported],
        "frontend": parts,
        "app": imports(board_text),
    }
    groups, seen = [], {f"{PACKAGE}/__init__.py", f"{PACKAGE}/drivers/__init__.py"}
    for lead, modules in roots.items():
        paths = firmware_sources([f"{PACKAGE}.{lead}", *modules], in_functions=False)
        groups.append(list(dict.fromkeys([f"{PACKAGE}/{lead}.py", *sorted(paths.keys() - seen)])))
        seen.update(paths)
    return groups


def with_spent(modules: dict[str, str], groups: Groups) -> dict[str, str]:
    """A board's `modules`, with the one that frees what a started unit no longer needs."""
    sources = linked(modules, groups)
    held = ["nidor_board.py", *(group[0] for group in groups)]
    reached = firmware_sources([f"{PACKAGE}.app"], [modules["nidor_board.py"]])
    others = [sources[path] for path in reached.keys() - chain(*groups)]
    text = spent_source(
        {module_name(path): sources[path] for path in held}, others, origins(modules, groups)
    )
    return modules | {_SPENT: modules[_SPENT] + text}


def idle(
    sources: dict[str, str], groups: Groups, model: Model | None, board: Board, has_app: bool
) -> set[str]:
    """The firmware that a running unit does not import, and that costs it no RAM."""
    imported = {group[0] for group in groups}
    # It is in no group, since retraining may add it, and an update would then send all firmware.
    if model and compensation_of(model):
        imported.add(f"{PACKAGE}/climate.py")
    if has_app:
        imported.add(f"{PACKAGE}/sinks/app.py")
    if board.mqtt and not board.mqtt.host.replace(".", "").isdigit():
        imported.add(f"{PACKAGE}/drivers/resolver.py")
    return {path for path in sources if path.startswith(f"{PACKAGE}/")} - imported
