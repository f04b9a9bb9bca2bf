import shutil

import pytest

from workbench.core.bench import Bench
from workbench.core.config import settings
from workbench.core.errors import UsageError
from workbench.core.events import Failed


@pytest.fixture
def config():
    settings.user_file().parent.mkdir(parents=True)
    return settings.user_file()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('model = "a"\napproval = ', "line 2"),
        (
            'model = "a"\n\napproval = "yolo"\n',
            "line 3: `approval` must be one of plan, ask, edits, auto, all",
        ),
        ("[probes]\nbuffer_size = 0\n", "line 2: `probes.buffer_size`"),
        ("[probes]\nbufer = 1\n", "line 2: there is no setting `probes.bufer`"),
    ],
)
def test_a_fault_names_the_file_and_line(config, project, text, words):
    config.write_text(text)
    with pytest.raises(UsageError) as raised:
        Bench(project)
    assert str(config) in str(raised.value) and words in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_saving_keeps_comments_however_the_file_was_saved(config, project, encoding):
    config.write_bytes('# café\r\nmodel = "mine"  # cheap\r\n'.encode(encoding))
    Bench(project).change_setting("probes.auto_investigate", True)
    assert "# café" in config.read_text() and "# cheap" in config.read_text()
    again = Bench(project).settings
    assert (again.model, again.probes.auto_investigate) == ("mine", True)


def test_flags_beat_the_project_which_beats_the_user(config, project):
    config.write_text('model = "user"\ntheme = "user"\nmax_steps = 1\nallow = ["a"]\n')
    (project / ".workbench").mkdir()
    (project / ".workbench/config.toml").write_text('model = "project"\ntheme = "project"\n')
    found = Bench(project, {"model": "flag", "allow": ["b"]}, trust=True).settings
    assert (found.model, found.theme, found.max_steps, found.allow) == ("flag", "project", 1, ("a", "b"))


@pytest.mark.parametrize("fault", ["no folder", "broken file"])
def test_a_change_that_cannot_be_saved_still_holds(config, project, fault):
    config.write_text('model = "mine"')
    bench, failures = Bench(project, {"approval": "all"}), []
    bench.bus.subscribe(Failed, failures.append)
    if fault == "broken file":
        config.write_text("model = ")
    else:
        shutil.rmtree(config.parent)
        config.parent.touch()
    assert not bench.change_setting("probes.auto_investigate", True)
    bench.change_setting("approval", "plan", save=False)
    assert bench.settings.probes.auto_investigate and bench.settings.approval == "plan"
    assert ["was not saved" in failure.message for failure in failures] == [True]
    if fault == "broken file":
        assert (bench.settings.model, config.read_text()) == ("mine", "model = ")
