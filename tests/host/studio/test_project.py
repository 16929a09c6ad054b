import threading

import pytest

from nidor import api, progress
from nidor.studio.jobs import Jobs
from nidor.studio.project import Project
from tests.released.test_stored import ARCHIVES, unpack


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return Project(tmp_path / "project")


def test_it_finds_what_the_commands_made_whatever_their_names(project):
    assert [project.dataset.name, project.model.name] == ["lab", "model.json"]
    unpack(ARCHIVES[0], project.root / "old")
    for name in ("lab", "model.json", "field"):
        (project.root / "old" / name).rename(project.root / f"my {name}")
    api.boards_copy("mq-starter", output=project.root / "kit.toml")
    (project.root / "a.json").write_text('{"format": "other"}')
    (project.root / "a.toml").write_text("[project]")
    found = (project.dataset, project.model, project.field, project.board)
    assert [*map(project.name, found)] == ["my lab", "my model.json", "my field", "kit.toml"]


@pytest.mark.parametrize("name", ["..", "../other", "a/../../other", "out", "out/new", "lab", "x"])
def test_no_path_leaves_the_folder(project, tmp_path, name):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/dataset.json").touch()
    for folder in ("lab", "store"):
        (project.root / folder).mkdir()
    links = {"out": "../other", "x": "../missing", "lab/raw": "../store", "store/1": "../../other"}
    for link, target in links.items():
        (project.root / link).symlink_to(target)
    assert project.datasets() == []
    for spelling in (name, project.root / name):
        with pytest.raises(api.NidorError, match="leads out"):
            project.path(spelling)


def test_choices_outlast_the_studio(project):
    project.choose("board", "mq-starter")
    assert Project(project.root).board == "mq-starter"


@pytest.mark.parametrize(
    "text", ["", "[]", '{"version": 1}', '{"version": 1, "choices": {"board": 3}}']
)
def test_damaged_choices_are_named(project, text):
    (project.scratch("") / "choices.json").write_text(text)
    with pytest.raises(api.NidorError, match=r"choices\.json is damaged"):
        Project(project.root)


def test_a_board_that_changed_under_an_edit_is_not_overwritten(project):
    file = api.boards_copy("mq-starter", output=project.root / "kit.toml").file
    was = api.board_text(file)
    file.write_text(f"{was}# theirs")
    with pytest.raises(api.NidorError, match="has changed"):
        api.save_board(f"{was}# mine", file, was=was)
    assert file.read_text().endswith("# theirs")


def test_a_job_runs_once_shows_progress_and_is_cancelled_at_the_end():
    jobs, begun = Jobs(), threading.Event()

    def work():
        with progress.task("Counting", 4) as advance:
            advance(1)
            begun.set()
            jobs.get("train").stopping.wait()
            advance(1)

    job = jobs.start("train", "Training", work)
    begun.wait()
    assert jobs.start("train", "Training", work) is job
    assert job.progress() == ("Counting", 0.25)
    jobs.close()
    assert job.cancelled
    assert jobs.running() == []
