import pytest

from tests.support.programs import until
from workbench.core.terminal.probe_lines import ProbeLines, with_marks

LINE = '@BLYCK@ {"vals":{"n":1},"label":"total"}'
OUTPUT = f"a@b\r\n12:00 {LINE}\r\nprint('{LINE}')\r\n".encode()


def test_a_line_is_shortened_wherever_the_output_is_split():
    wanted = f"a@b\r\n12:00 ◆ total\r\nprint('{LINE}')\r\n".encode()
    for cut in range(len(OUTPUT)):
        lines = ProbeLines()
        assert with_marks(lines.whole(OUTPUT[:cut])) + with_marks(lines.whole(OUTPUT[cut:])) == wanted


@pytest.mark.parametrize(("raw", "shown"), [(False, "◆ total"), (True, LINE)])
async def test_only_the_screen_is_shortened(bench, project, raw, shown):
    bench.change_setting("probes.raw_in_terminal", raw, save=False)
    pane = await bench.panes.run(f"echo '{LINE}'", project)
    await until(lambda: pane.exit_code is not None)
    assert (pane.emulator.screen_text().strip(), pane.text().strip()) == (shown, LINE)
    assert bench.probes.latest.vals == {"n": 1}


async def test_a_line_that_never_ends_still_shows(bench, project):
    pane = await bench.panes.run("printf 'mail me@'; sleep 30", project)
    await until(lambda: "mail me@" in pane.emulator.screen_text())
