import os
import shutil
import subprocess
import sys
import zipfile

from tests.support.programs import REPOSITORY, need


def test_nothing_heavy_loads_before_the_first_frame():
    code = "import sys, workbench.app.cli.launch, workbench.app.screen.lifetime; print(*sys.modules)"
    loaded = set(
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout.split()
    )
    assert "textual" in loaded
    assert not loaded & {"anthropic", "pydantic", "pyghostty", "pexpect", "mcp", "pygls", "psutil", "PIL"}


def test_built_from_git_it_holds_every_file_and_records_on_another_interpreter(tmp_path):
    git = need("git")
    listed = subprocess.run(
        [git, "ls-files", "-z"], cwd=REPOSITORY, capture_output=True, text=True, check=True
    )
    names = [name for name in listed.stdout.split("\0") if (REPOSITORY / name).is_file()]
    for name in names:
        (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, tmp_path / "source" / name)
    for step in (["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-m", "a"]):
        subprocess.run([git, *step], cwd=tmp_path / "source", check=True, capture_output=True)
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    build = ["wheel", "--no-deps", "--no-build-isolation", "--no-index", f"git+file://{tmp_path}/source"]
    subprocess.run([*pip, *build], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(tmp_path / "site packages")
    folders = ("app/", "core/", "tools/", "widgets/", "themes/", "examples/")
    assert packed == {f"workbench/{name}" for name in names if name.startswith(folders)}

    (tmp_path / "project").mkdir()
    (tmp_path / "project/main.py").write_text("def half(n):\n    return n / 0\nhalf(4)\n")
    code = "import workbench.app.cli as cli; assert 'site packages' in cli.__file__; cli.main()"
    watching = ["run", "--probe", "main.py:2:n", "--record", "--", need("python-oldest"), "main.py"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site packages")}
    done = subprocess.run(
        [sys.executable, "-c", code, *watching],
        cwd=tmp_path / "project",
        env=environment,
        capture_output=True,
        text=True,
    )
    assert '"vals": {"n": 4}' in done.stderr
    assert "1. half main.py:1" in done.stderr
