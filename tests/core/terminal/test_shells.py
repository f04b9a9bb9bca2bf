import pytest

from tests.support.programs import need, until
from workbench.core.terminal.typed_commands import run_typed

START_UP_FILES = {
    "bash": (".bashrc", "PS1='ready> '; PROMPT_COMMAND='own=$?'; alias hello='echo from my file'"),
    "zsh": (".zshrc", "PS1='ready> '; alias hello='echo from my file'"),
    "fish": (
        "fish/config.fish",
        "function fish_prompt; echo -n 'ready> '; end; set fish_greeting; alias hello='echo from my file'",
    ),
}
PROBE = """echo '@BLYCK@ {"label":"hi"}'"""


@pytest.fixture(params=START_UP_FILES)
async def shell(request, bench, tmp_path, monkeypatch):
    name, text = START_UP_FILES[request.param]
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(text + "\n")
    # Without this folder, fish starts by reading every manual page.
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)
    for variable, value in {
        "SHELL": need(request.param),
        "HOME": tmp_path,
        "XDG_CONFIG_HOME": tmp_path,
    }.items():
        monkeypatch.setenv(variable, str(value))
    pane = await bench.panes.open_shell()
    await until(lambda: "ready>" in pane.text() and pane.runs.free)
    return pane


async def enter(shell, line):
    shell.write(line.encode() + b"\r")
    await until(lambda: shell.runs.free and shell.text().rstrip().endswith("ready>"))


async def test_the_users_start_up_file_is_read(shell):
    await enter(shell, "hello")
    assert "from my file" in shell.text()


async def test_each_command_is_a_run_with_its_folder_and_its_echo_is_no_event(shell, bench, project):
    (folder := project / "a b;é").mkdir()
    await enter(shell, PROBE)
    await enter(shell, "cd a*")
    await enter(shell, PROBE)
    events = bench.probes.read().events
    runs = [bench.probes.run_info(event.session_id) for event in events]
    assert [event.label for event in events] == ["hi", "hi"]
    assert [(run.command, run.cwd) for run in runs] == [(PROBE, project), (PROBE, folder)]


async def test_a_full_screen_program_that_shows_a_probe_fires_none(shell, bench, project):
    (project / "log").write_text('@BLYCK@ {"label":"old"}\n')
    shell.write(f"{need('less')} log\r".encode())
    await until(lambda: "old" in shell.text())
    await enter(shell, "q")
    assert bench.probes.read().events == []


async def test_a_command_is_remembered_with_the_variables_that_it_had(shell, project):
    await enter(shell, "export RATE='1 %; ü'")
    await enter(shell, "hello")
    last = shell.runs.history[-1]
    assert (last.line, last.cwd, last.shell.variables["RATE"]) == ("echo from my file", project, "1 %; ü")
    assert "env=" not in shell.text()


async def test_aliases_are_expanded_and_a_function_is_known_for_one(shell, request):
    is_fish = request.node.callspec.params["shell"] == "fish"
    await enter(shell, "function greet; hello; end" if is_fish else "greet() { hello; }")
    await enter(shell, "alias twice='hello; hello'")
    await enter(shell, "A='1 2' twice hello 'a; hello' && cd . && greet")
    last = shell.runs.history[-1]
    assert last.line == "A='1 2' echo from my file; echo from my file hello 'a; hello' && cd . && greet"
    assert last.shell.function_in(last.line) == "greet"
    assert not any(" " in name for name in last.shell.variables)


async def test_a_typed_command_gives_its_own_output_and_code(shell, bench):
    typed = await run_typed(bench, "hello; sh -c 'exit 3'")
    assert (await typed.exit_code(), typed.text, typed.pane) == (3, "from my file", shell)
