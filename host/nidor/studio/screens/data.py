"""Data: bringing files in, and looking through what the dataset holds."""

from functools import partial

from nicegui import ui

from nidor.studio import dropping, kit
from nidor.studio.dropping import Dropped
from nidor.studio.screens import data_import
from nidor.studio.screens.data_browser import Browser, View
from nidor.studio.state import Studio


def show(studio: Studio) -> None:
    project, dropped = studio.project, studio.shared(Dropped)
    if "taken_for" in (asked := kit.asked()):
        studio.shared(View).reset(cell=(asked.get("label", ""), asked["taken_for"]))
        ui.navigate.history.replace("/data")
    actions = kit.title("Data", "Drop files anywhere on this page, and check every recording.")
    dropping.accept(partial(data_import.read, studio))

    def waiting() -> bool:
        return bool(dropped.sizes and studio.jobs.get(data_import.READ))

    def state() -> tuple[object, ...]:
        return waiting(), project.datasets(), project.dataset

    def build(_: object) -> None:
        datasets, name = project.datasets(), project.name(project.dataset)
        actions.clear()
        if dropped.sizes:
            with actions:
                dropping.pickers()
            return data_import.show(studio)
        with actions:
            if len(datasets) > 1 or (datasets and name not in datasets):
                choice = ui.select(
                    datasets, label="Dataset", value=name if name in datasets else None
                )
                choice.on_value_change(lambda: project.choose("dataset", choice.value))
        if name in datasets:
            with actions:
                dropping.pickers()
                kit.primary("Go to Train", partial(kit.go, "train"), "arrow_forward")
            data_import.stored(studio)
            Browser(studio)
            return
        advice = (
            "Drop files or folders here: CSV, text, xlsx, Parquet, or a logger's own format. "
            "You will see how they were read before anything is stored."
        )
        with kit.card(), kit.empty("upload_file", "No recordings yet", advice), kit.row():
            dropping.pickers(primary=True)
            kit.button("Record smells", partial(kit.go, "record"))

    if not studio.jobs.get(data_import.READ):
        data_import.read(studio)  # Files may have waited through a restart.
    kit.watch(kit.seldom(state, lambda: (waiting(), project.choice("dataset"))), build)
