import json
import subprocess

import pytest

from tests.support.files import fill
from tests.support.programs import WORKBENCH
from workbench.core.probes.event import MARKER


@pytest.mark.parametrize("end", ["\r", "\r\n", "\n"])
def test_probes_takes_any_line_end(project, end):
    log = "".join(
        f'{MARKER} {{"label": "step", "vals": {{"n": {n}}}}}{end}other words{end}' for n in range(3)
    )
    done = subprocess.run(
        [WORKBENCH, "probes", "--json"], cwd=project, input=log.encode(), capture_output=True
    )
    assert [json.loads(line)["vals"] for line in done.stdout.splitlines()] == [{"n": n} for n in range(3)]


def test_release_check_mentions_a_copy_in_an_ignored_folder(project):
    copy = f"console.log('{MARKER} {{}}')\n"
    fill(project, {".gitignore": "dist/\n", "dist/app.js": copy, "node_modules/p/a.js": copy})
    done = subprocess.run([WORKBENCH, "release-check"], cwd=project, capture_output=True, text=True)
    assert done.returncode == 0 and "also in dist/app.js." in done.stdout
