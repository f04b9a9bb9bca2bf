import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.support.programs import REPOSITORY
from tests.test_imports import imports_of


def normalised(requirement):
    return re.sub(r"[_.]", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def test_every_package_that_we_import_is_declared():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    extras = [
        each for name, listed in project["optional-dependencies"].items() if name != "dev" for each in listed
    ]
    declared = {normalised(each) for each in [*project["dependencies"], *extras]}
    files = [
        path for layer in ("app", "core", "tools", "widgets") for path in (REPOSITORY / layer).rglob("*.py")
    ]
    # Files under `inside` run on the project's interpreter, with the project's packages.
    imported = {name[0] for path in files if "inside" not in path.parts for name in imports_of(path)}
    providers = packages_distributions()
    outside = imported - set(sys.stdlib_module_names) - {"workbench"}
    assert "textual" in outside
    assert {
        name for name in outside if not declared & set(map(normalised, providers.get(name, [name])))
    } == set()
