"""The standard library's own tests, plain and recorded, to see whether rewriting changes any result.

python -m benchmarks.stdlib_tests PYTHON [FOLDER]    FOLDER holds the test files, if PYTHON came without them
"""

import asyncio
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.tool_calls import tools_in

# These are copied into a project, with their tests, so that both count as its own code.
MODULES = (
    *("argparse", "bisect", "configparser", "contextlib", "copy", "dataclasses"),
    *("difflib", "fractions", "graphlib", "ipaddress", "pprint", "shlex", "textwrap"),
)
# The tests of the language itself hold the oddest syntax that there is.
LANGUAGE = (
    *("asyncgen", "augassign", "class", "coroutines", "decorators", "except_star", "exception_variations"),
    *("generators", "grammar", "keywordonlyarg", "listcomps", "named_expressions", "patma"),
    *("positional_only_arg", "raise", "scope", "super", "type_params", "unpack", "with", "yield_from"),
)
RUNNER = """
import json, sys, unittest
result = unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromName(sys.argv[1]))
wrong = {test.id(): text.strip().splitlines()[-1][:150] for test, text in result.failures + result.errors}
with open("result.json", "w") as file:
    json.dump([result.testsRun, wrong], file)
"""


async def main(python: str, tests: Path | None, project: Path) -> None:
    asked = [python, "-c", "import os; print(os.path.dirname(os.__file__))"]
    library = Path(subprocess.check_output(asked, text=True).strip())
    (project / "runner.py").write_text(RUNNER)
    for name in MODULES:
        shutil.copy(library / f"{name}.py", project)
    names = []
    for name in (f"test_{each}" for each in (*MODULES, *LANGUAGE)):
        source = (tests or library / "test") / name
        for found in filter(Path.is_file, (source.with_suffix(".py"), source / "__init__.py")):
            shutil.copy(found, project / f"{name}.py")
            names.append(name)
    total = differing = 0
    async with tools_in(project) as tools:
        for name in names:
            results = []
            for record in (False, True):
                (project / "result.json").write_text("[0, {}]")
                command = f"{shlex.quote(python)} runner.py {name}"
                await tools.call("run", {"command": command, "record": record, "timeout_s": 900})
                results.append(json.loads((project / "result.json").read_text()))
            (ran, wrong), (recorded_ran, recorded_wrong) = results
            changed = sorted(wrong.keys() ^ recorded_wrong.keys())
            total, differing = total + ran, differing + len(changed) + abs(ran - recorded_ran)
            print(f"{name}: {ran} plain, of which {len(wrong)} fail; {recorded_ran} recorded", flush=True)
            for test in changed:
                print(f"    {test}: {recorded_wrong.get(test, 'passes only when recorded')}")
    print(f"{differing} of {total:,} results differ, in {len(names)} files")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(sys.argv[1], Path(sys.argv[2]) if sys.argv[2:] else None, Path(scratch)))
