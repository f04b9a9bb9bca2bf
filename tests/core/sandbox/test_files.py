import os
import socket
import subprocess
import sys
import tempfile
import uuid
import venv

import pytest

from tests.core.agent.test_approvals import answering
from tests.support.programs import need, until
from tests.support.watching import write
from workbench.core.bench import Bench
from workbench.core.config.locations import config_dir, state_dir
from workbench.core.events import Notice
from workbench.core.sandbox import bubblewrap, seatbelt
from workbench.core.sandbox.policy import Policy
from workbench.core.sandbox.service import Sandbox


def names(folder):
    return sorted(path.name for path in folder.iterdir())


async def test_only_the_roots_tmp_and_named_folders_are_writable(home, bench, sh, project):
    for name in ("added", "looked_at", "named"):
        (home / name).mkdir()
    bench.roots.add(home / "added")
    bench.roots.add(home / "looked_at", read_only=True)
    bench.change_setting("sandbox.writable", ["~/named"], save=False)
    text = await sh("touch a /tmp/a $XDG_CACHE_HOME/a ~/a ~/added/a ~/looked_at/a ~/named/a")
    assert text.count("Read-only file system") == 2 and "The sandbox may be the cause" in text
    assert sorted(str(path.relative_to(home)) for path in home.rglob("a")) == ["added/a", "named/a"]
    assert (project / "a").exists()
    assert "exit code 0" in await sh("test -f /tmp/a")


async def test_git_works_but_its_hooks_and_config_stay(sh, project):
    subprocess.run([need("git"), "init", "-q", "--template="], cwd=project, check=True)
    config = (project / ".git/config").read_text()
    await sh("echo x > .git/hooks/pre-commit; git config a.b c; mv .git moved; echo .. > .git/commondir")
    await until(lambda: not (project / ".git/commondir").exists())
    assert (project / ".git/config").read_text() == config
    assert not (project / ".git/hooks/pre-commit").exists() and not (project / "moved").exists()
    text = await sh("touch a; git add -A; git -c user.name=a -c user.email=a@b commit -qm a; git ls-files")
    assert text.startswith("a\n[exit code 0")


@pytest.mark.parametrize("path", [".cursor/hooks.json", ".Gemini/settings.json", "opencode.json"])
async def test_file_tools_ask_before_writing_what_a_command_may_not(bench, tool, project, path):
    assert "needs approval" in (await tool("write", path=path, content="{}")).text
    assert not (project / path).exists()
    bench.change_setting("approval", "edits", save=False)
    await tool("write", path=path, content="{}")
    assert (project / path).exists()


async def test_settings_cannot_be_changed_or_made_and_nothing_is_left(sh, project):
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text("{}")
    await sh(
        "rm -rf .claude .workbench .mcp.json; mkdir -p .workbench .codex;"
        "for f in .claude/settings.json .workbench/config.toml .mcp.json .codex/config.toml;"
        "do echo x > $f; done"
    )
    assert (project / ".claude/settings.json").read_text() == "{}"
    await until(lambda: names(project) == [".claude"])


async def test_a_guard_outlasts_another_commands_end(sh, tool, project):
    await sh("read; mkdir -p .workbench; touch .workbench/config.toml", background=True)
    await sh("true")
    await until(lambda: not tool.dispatcher.bench.panes.all["agent-2"].alive)
    assert "Read-only" in (await tool("terminal", action="send", pane="agent-1", text="\n")).text


async def test_credentials_state_and_sockets_are_out_of_reach(home, sh, monkeypatch):
    (home / ".ssh").mkdir()
    config_dir().mkdir(parents=True)
    files = (home / ".ssh/id_made_up", home / ".netrc", state_dir() / "a", config_dir() / "a", home / "notes")
    for path in files:
        path.write_text(f"text of {path.name}\n")
    monkeypatch.setenv("GH_TOKEN", "made-up")
    monkeypatch.chdir(home)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(home / "s"))
        text = await sh(f"cat {' '.join(map(str, files))}; echo token=$GH_TOKEN; test -S ~/s || echo covered")
    assert text.count("text of") == 1 and "text of notes" in text
    assert "token=\ncovered" in text


async def test_other_processes_and_terminals_are_out_of_sight(sh):
    text = await sh(f"test -e /proc/{os.getpid()} || echo unseen; ls /dev/pts; grep CapEff /proc/self/status")
    assert text.split()[:4] == ["unseen", "ptmx", "CapEff:", "0" * 16]


async def test_denied_paths_are_closed_to_commands(bench, sh, project):
    for name in ("app/secrets/a", "deep/er/b.pem", "migrations/1.sql"):
        (project / name).parent.mkdir(parents=True)
        (project / name).write_text("content")
    rules = ["Read(./app/secrets/**)", "Read(*.pem)", "Edit(migrations/**)"]
    bench.change_setting("permissions.deny", rules, save=False)
    text = await sh('grep -rl content .; rm -r migrations; python3 -c \'import os; os.rename("app", "x")\'')
    assert "./migrations/1.sql\n" in text and "secrets" not in text and "b.pem\n" not in text
    assert (project / "migrations/1.sql").exists() and (project / "app/secrets/a").exists()


@pytest.fixture
def git(project):
    """The person's own, in a repository whose branch `old` lacks the files that rules will name."""

    def run(line):
        return subprocess.run(
            line, shell=True, cwd=project, check=True, capture_output=True, text=True
        ).stdout

    run("git init -qb main; git config user.name a; git config user.email a@a.test")
    run("echo one > a; git add -A; git commit -qm first; git branch old")
    write(project, {"secrets/deep/key": "made up", "frozen.lock": "1"})
    run("git add -A; git commit -qm second")
    return run


@pytest.mark.parametrize("rule", ["Read(./secrets/**)", "Read(secrets/deep/key)"])
async def test_git_does_not_take_a_denied_file_for_removed(bench, sh, git, rule):
    git("echo two > a; echo x > secrets/untracked")
    bench.change_setting("permissions.deny", [rule], save=False)
    for line in ("status", "status --short", "add -A", "diff", "commit -am x", "rebase old", "checkout old"):
        text = await sh(f"git {line}")
        assert "rules close secrets" in text and "Name the paths" in text and "unsandboxed" not in text
    await sh("git add a && git commit -qm third")
    assert git("git show HEAD:a HEAD:secrets/deep/key") == "two\nmade up"


async def test_advice_on_git_is_given_only_for_git(bench, sh, git):
    bench.change_setting("permissions.deny", ["Read(./secrets/**)"], save=False)
    assert "rules" not in await sh("echo error: no secrets given; false")
    text = await sh("cat sec*/deep/key")
    assert "rules close secrets" in text and "git" not in text


async def test_a_switch_that_a_rule_left_half_done_is_named(bench, sh, git):
    git("git checkout -qb other; touch .mcp.json; git add -A; git commit -qm other; git checkout -q main")
    git("git checkout -qb newer; echo 2 > frozen.lock; git commit -qam third; git checkout -q main")
    bench.change_setting("permissions.deny", ["Edit(frozen.lock)"], save=False)
    assert "stopped half way" in await sh("git checkout newer")
    bench.change_setting("permissions.deny", ["Read(./secrets/**)"], save=False)
    git("git checkout -qf main")
    assert "stopped half way" in await sh("git checkout other")
    git("echo 3 > frozen.lock")
    assert "rules close" not in await sh("git checkout newer")


async def test_a_rename_that_a_guard_stops_is_explained(bench, sh, git):
    bench.change_setting("permissions.deny", ["Read(key)"], save=False)
    assert "move with mv" in await sh("git mv a secrets/a")
    assert "exit code 0" in await sh("mv a secrets/a")


async def test_settings_stay_closed_to_a_cell_after_the_person_cleans_up(tool, git, project):
    await tool("eval", language="python", code="from subprocess import getoutput")
    git("git clean -fd")
    line = "mkdir -p .claude; touch .claude/a; echo {} > .mcp.json"
    await tool("eval", language="python", code=f"getoutput({line!r})")
    assert not (project / ".claude/a").exists() and not (project / ".mcp.json").is_file()


async def test_a_placeholder_that_the_person_fills_becomes_a_plain_folder(tool, project):
    await tool("run", command="sleep 100", background=True)
    (project / ".workbench/config.toml").touch()
    await tool("terminal", action="stop")
    await until(lambda: (project / ".workbench").stat().st_mode == project.stat().st_mode)


async def test_a_cell_can_write_a_root_that_was_added_later(bench, tool, home):
    await tool("eval", language="python", code="1")
    (second := home / "second").mkdir()
    bench.roots.add(str(second))
    text = (await tool("eval", language="python", code=f"open('{second}/a', 'w').close()")).text
    assert "former roots" in text and (second / "a").exists()


@pytest.mark.parametrize(
    ("before", "meanwhile"),
    [
        ("true", "git checkout -q old; git checkout -q main"),
        ("git checkout -q old", "git checkout -q main"),
        ("true", "echo x > secrets/more; git add -A; git commit -qm third"),
    ],
)
async def test_each_cell_meets_the_rules_as_a_new_command_would(bench, tool, git, project, before, meanwhile):
    bench.change_setting("permissions.deny", ["Read(./secrets/**)", "Edit(*.lock)"], save=False)
    git(before)
    await tool("eval", language="python", code="from subprocess import getoutput")
    git(meanwhile)
    line = "cat secrets/deep/key; echo 2 > frozen.lock; git status --short"
    text = (await tool("eval", language="python", code=f"print(getoutput({line!r}))")).text
    assert " M secrets/deep/key" in text and " D " not in text and "made up" not in text
    assert git("git status --short") == ""


async def test_a_file_that_is_replaced_again_and_again_ends_no_program(tool, git, project):
    await tool("eval", language="python", code="kept = 41")
    with subprocess.Popen("while test -e a; do git config a.b $$; done", shell=True, cwd=project):
        answers = [(await tool("eval", language="python", code="kept")).text for _ in range(5)]
        (project / "a").unlink()
    assert answers == ["41"] * 5


async def test_a_write_that_a_rule_stops_is_not_blamed_on_the_sandbox(bench, sh, project):
    (project / "a.lock").touch()
    bench.change_setting("permissions.deny", ["Edit(*.lock)"], save=False)
    text = await sh("""python3 -c 'open("a" + ".lock", "a")'""")
    assert "rules keep a.lock read-only" in text and "unsandboxed" not in text


@pytest.mark.parametrize("code", ["import absent", "open('absent')"])
async def test_an_ordinary_failure_is_not_blamed_on_the_sandbox(sh, code):
    text = await sh(f'python3 -c "{code}"')
    assert "NotFoundError" in text and "sandbox" not in text.rpartition("NotFoundError")[2]


TRY_EACH = """
def attempt(name, mode):
    try:
        with open(name, mode) as file:
            return file.read() if mode == "r" else "written"
    except OSError:
        return "closed"
def attempts():
    return [attempt(*each) for each in %r]
"""


@pytest.fixture
def guarded(home, bench, project):
    """Code that tries each kind of guard, and a function that replaces each file as an editor would."""
    files = [project / "my key", project / "secrets/a", home / ".netrc", project / ".git/config"]
    write(project, dict.fromkeys(files, "secret"))
    bench.change_setting("permissions.deny", ["Read(my key)", "Read(./secrets/**)"], save=False)

    def save():
        (project / "secrets").rename(project / "old")
        write(project, {f"{path}.new": "secret" for path in files})
        for path in files:
            os.replace(f"{path}.new", path)

    return TRY_EACH % list(zip(map(str, files), "rrra", strict=True)), save


async def test_a_cell_finds_a_replaced_file_closed_again(tool, guarded):
    code, save = guarded
    closed = "['closed', 'closed', '', 'closed']"
    assert closed in (await tool("eval", language="python", code=f"{code}\nattempts()")).text
    save()
    assert (await tool("eval", language="python", code="attempts()")).text == closed


async def test_a_running_command_finds_a_replaced_file_closed_again(tool, guarded, project):
    code, save = guarded
    waiting = (
        "import os, time\nwhile not (os.path.exists('saved') and attempts() == before): time.sleep(0.05)"
    )
    (project / "a.py").write_text(f"{code}\nbefore = attempts()\nprint('up')\n{waiting}\nprint(before)")
    await tool("run", command="python3 a.py", background=True)
    await tool("terminal", action="wait", pattern="up")
    save()
    (project / "saved").touch()
    assert "['closed', 'closed', '', 'closed']\n[exit code 0" in (await tool("terminal", action="wait")).text


async def test_a_program_that_cannot_be_guarded_again_is_ended(tool, guarded, bench, monkeypatch):
    code, save = guarded
    notices = []
    bench.bus.subscribe(Notice, notices.append)
    await tool("eval", language="python", code=code)
    executable = sys.executable
    monkeypatch.setattr(sys, "executable", "/bin/false")
    save()
    await bench.service(Sandbox).guards.renew()
    assert "my key" in notices[0].message and "could not be closed" in notices[0].message
    monkeypatch.setattr(sys, "executable", executable)
    assert notices[0].message in (await tool("eval", language="python", code="1")).text


async def test_the_commands_own_tmp_is_named_to_a_read(bench, sh, tool):
    name = f"/tmp/{uuid.uuid4()}"
    await sh(f"echo ok > {name}")
    answering(bench, "y")
    assert "sandbox's own /tmp" in (await tool("read", path=name)).text


async def test_unsandboxed_asks_even_for_an_allowed_command(home, bench, tool):
    bench.change_setting("allow", ["touch"], save=False)
    asked = answering(bench, "n", "y")
    assert (await tool("run", command="touch ~/a", unsandboxed=True)).is_error
    await tool("run", command="touch ~/a", unsandboxed=True)
    assert (home / "a").exists() and "outside the sandbox" in asked[1].title


async def test_with_no_sandbox_it_asks_and_says_why(bench, tool, project, monkeypatch):
    monkeypatch.setattr(bubblewrap, "_SYSTEM_PATH", str(project))
    refused = await tool("run", command="touch a")
    assert refused.is_error and "No sandbox can start" in refused.text and "apt install" in refused.text
    assert (await tool("eval", language="python", code="1")).is_error
    assert names(project) == []
    asked = answering(bench, "y")
    await tool("run", command="touch a")
    assert names(project) == ["a"] and "No sandbox can start" in asked[0].views[-1].text


@pytest.mark.parametrize("trust", [True, False])
async def test_a_project_cannot_widen_the_sandbox(project, trust):
    (project / ".workbench").mkdir()
    (project / ".workbench/config.toml").write_text("mask_secrets = false\n[sandbox]\nnetwork = true\n")
    settings = Bench(project, trust=trust).settings
    assert settings.mask_secrets and not settings.sandbox.network


def test_the_macos_profile_puts_inner_paths_last(project):
    policy = Policy(project / "tmp", False, [project], [project / '.git/"hooks'])
    profile = seatbelt.profile(policy)
    writable = profile.index(f'(allow file-read* file-write* (subpath "{project}"))')
    assert writable < profile.index(f'(deny file-write* (subpath "{project}/.git/\\"hooks"))')
    assert "(remote ip)" not in profile


async def test_a_virtual_environment_on_path_is_whole_even_under_tmp(sh, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as environment:
        venv.create(environment, symlinks=True)
        monkeypatch.setenv("PATH", f"{environment}/bin:{os.environ['PATH']}")
        assert f"in {environment}" in await sh(
            f"{environment}/bin/python -c 'import sys; print(\"in\", sys.prefix)'"
        )
