"""The board on the Unit screen: which one, its wiring, and its file."""

from base64 import b64encode
from collections.abc import Callable
from pathlib import Path

from nicegui import ui

from nidor import api
from nidor.studio import kit
from nidor.studio.state import Studio


class _View:
    def __init__(self, _: Studio) -> None:
        self.tab, self.saves = "Wiring", 0


def chooser(studio: Studio, changed: Callable[[], None]) -> None:
    project, view = studio.project, studio.shared(_View)

    def choose(name: str) -> None:
        project.choose("board", name)
        changed()

    def copy() -> None:
        with problem.caught("output"):
            file = project.path(f"{name.value.strip().removesuffix('.toml') or 'my-board'}.toml")
            api.boards_copy(project.board, output=file)
            view.tab = "Board file"
            dialog.close()
            choose(project.name(file))

    def build(_: object) -> None:
        stock = [each.board.name for each in api.boards_list().boards]
        names = dict.fromkeys([*project.boards(), *stock, project.board_name])
        ui.select([*names], label="Board", value=project.board_name).on_value_change(
            lambda event: choose(event.value)
        )
        kit.hint(api.boards_show(project.board).board.description)

    with ui.dialog() as dialog, kit.card("Copy this board", "To a file in the project folder."):
        name = ui.input("Name", value="my-board", suffix=".toml").props("autofocus")
        name.on("keydown.enter", copy)
        problem = kit.Problem({"output": name})
        with kit.row():
            kit.primary("Copy", copy)
            kit.button("Cancel", dialog.close)
    kit.watch(lambda: (project.choice("board"), view.saves), build)
    with kit.row():  # Outside the watch, or a press just after a choice would be lost with it.
        kit.button("Copy and edit", dialog.open, "edit")


def details(studio: Studio, changed: Callable[[], None]) -> None:
    project, view = studio.project, studio.shared(_View)
    panels = {
        "Wiring": lambda: _wiring(project.board),
        "Pins": lambda: _pins(project.board),
        "Parts": lambda: _parts(project.board),
        "Board file": lambda: _file(studio, changed),
    }
    with kit.card():
        with ui.tabs().bind_value(view, "tab"):
            for name in panels:
                ui.tab(name)
        kit.watch(lambda: (view.tab, project.choice("board")), lambda _: panels[view.tab]())


def _wiring(board: str | Path) -> None:
    svg = api.board_svg(board).encode()
    kit.warnings(api.boards_show(board).warnings)
    picture = ui.element("img").classes("wiring").props('alt="Wiring diagram. Pins has its text."')
    picture.props["src"] = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    with kit.row():
        kit.button("Download", lambda: ui.download.content(svg, "wiring.svg"), "download")


def _pins(board: str | Path) -> None:
    wiring = api.boards_show(board)
    kit.table(("Input", "Sensor", "Circuit", "Reads"), wiring.inputs())
    if modules := wiring.modules():
        kit.table(("Part", "Wires", "Note"), modules)


def _parts(board: str | Path) -> None:
    listed = api.boards_parts(board)
    rows = ((n, item.name, item.rough_price_usd, item.note) for item, n in listed.parts.items())
    kit.table(("Quantity", "Part", "Rough $ each", "Note"), rows)
    kit.hint(f"Roughly ${listed.rough_total_usd}. Prices are guesses, not quotes.")


def _file(studio: Studio, changed: Callable[[], None]) -> None:
    project, board = studio.project, studio.project.board
    if isinstance(board, str):
        kit.hint("A stock board cannot be changed. “Copy and edit” makes one of your own.")
        kit.text(api.board_text(board), "mono listing", "pre")
        return
    key = f"edit of {project.board_name}"  # Kept until it is saved or discarded.
    was, draft = project.choice(key) or [api.board_text(board)] * 2

    def check() -> None:
        verdict.clear()
        project.choose(key, [was, editor.value] if editor.value != was else None)
        discard.enabled, store.enabled = editor.value != was, False
        with problem.caught(), verdict:
            result = api.check_board(editor.value, board)
            state = "Not saved yet." if discard.enabled else "Saved."
            kit.notice(f"A sound board with {len(result.inputs())} channels. {state}", "good")
            kit.warnings(result.warnings)
            store.enabled = discard.enabled

    def reread() -> None:
        nonlocal was
        editor.value = was = api.board_text(board)
        studio.shared(_View).saves += 1
        check()

    def save() -> None:
        with problem.caught():
            api.save_board(editor.value, board, was=was)
            reread()
            changed()

    with kit.columns("aside"):
        editor = ui.codemirror(draft, language="TOML", theme="githubLight", on_change=check)
        editor.classes("editor mono")
        with kit.stack():
            with kit.row():
                store, discard = kit.button("Save", save, "save"), kit.button("Discard", reread)
            problem, verdict = kit.Problem(), kit.stack()
            kit.hint("To leave the editor by keyboard, press Esc and then Tab.")
    check()
