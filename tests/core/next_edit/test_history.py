import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.programs import need
from workbench.core.next_edit.git_moves import GitMoves, git_folder
from workbench.core.next_edit.history import History, Step
from workbench.core.next_edit.text import Edit

START = [f"line {number}" for number in range(30)]


def make(history, lines, edit, path="a.py"):
    history.record(Step(path, edit.start[0], tuple(edit.old_lines(lines)), tuple(edit.new_lines(lines))))
    return edit.applied(lines)


@given(st.data())
def test_the_steps_replay_to_the_text_and_the_last_five_undo(data):
    whole, recent, lines, texts = History(1000), History(), START, [START]
    for _ in range(data.draw(st.integers(1, 25))):
        row = data.draw(st.integers(0, len(lines) - 1))
        rows = (row, min(len(lines) - 1, row + data.draw(st.integers(0, 2))))
        start, end = sorted((at, data.draw(st.integers(0, len(lines[at])))) for at in rows)
        edit = Edit(start, end, data.draw(st.text("ab\n", max_size=4)))
        make(recent, lines, edit)
        texts.append(lines := make(whole, lines, edit))
    replayed = START
    for step in whole.steps:
        assert tuple(replayed[step.row : step.row + len(step.old)]) == step.old
        replayed = step.applied(replayed)
    assert replayed == lines
    assert len(recent.steps) <= 5
    for step in reversed(recent.steps):
        lines = step.undone(lines)
        assert lines in texts


def test_retyping_a_word_is_one_step_and_a_change_elsewhere_the_next():
    history, lines = History(), START
    for column in (3, 2, 1, 0):
        lines = make(history, lines, Edit((2, column), (2, column + 1), ""))
    for column, letter in enumerate("row"):
        lines = make(history, lines, Edit((2, column), (2, column), letter))
    make(history, lines, Edit((9, 0), (9, 0), "#"))
    make(history, lines, Edit((9, 0), (9, 0), "#"), "b.py")
    assert [list(step.diff())[2:] for step in history.steps] == [
        ["-line 2", "+row 2"],
        ["-line 9", "+#line 9"],
        ["-line 9", "+#line 9"],
    ]


def test_an_edit_that_is_taken_back_leaves_no_step():
    history = History()
    make(history, make(history, START, Edit((1, 0), (1, 0), "x")), Edit((1, 0), (1, 1), ""))
    assert history.steps == ()


def test_tracking_resumes_a_few_seconds_after_it_is_cleared():
    now = [0]
    history = History(clock=lambda: now[0])
    make(history, START, Edit((1, 0), (1, 0), "x"))
    history.clear_and_pause()
    make(history, START, Edit((5, 0), (5, 0), "y"))
    assert history.steps == ()
    now[0] = 4
    make(history, START, Edit((8, 0), (8, 0), "z"))
    assert [step.row for step in history.steps] == [8]


SET_UP = """
git init -q -b main origin; cd origin; echo 1 > a; git add a; git commit -qm one; cd ..
git clone -q origin clone; (cd clone; git worktree add -q --track -b side ../tree origin/main)
cd origin; echo 2 > b; git add b; git commit -qm two
"""


@pytest.mark.parametrize("where", ["clone", "tree"])
def test_checkout_pull_and_stash_are_noticed_and_other_commands_are_not(project, monkeypatch, where):
    need("git")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(project / "config"))
    (project / "config").write_text("[user]\nname = a\nemail = a@b\n")
    subprocess.run(["sh", "-ec", SET_UP], cwd=project, check=True)
    moves = GitMoves(git_folder(project / where / "a"))

    def noticed(command):
        subprocess.run(["sh", "-ec", command], cwd=project / where, check=True, capture_output=True)
        return moves.happened()

    assert not noticed("git status; git fetch")
    assert noticed("git pull --ff-only")
    assert noticed("git checkout -b other")
    assert not noticed("echo 3 > a; git add a; git commit -m three")
    assert noticed("echo 4 > a; git stash")
    assert noticed("git stash pop")
    moves.file_changed()
    assert noticed("git checkout -- a")
    assert not noticed("git log")
