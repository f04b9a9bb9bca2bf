import pytest

from workbench.core.system.installing import install_here

WAYS = "apt install clangd, or dnf install clang-tools-extra, or brew install llvm"


@pytest.mark.parametrize(
    ("manager", "command"),
    [
        ("dnf", "sudo dnf install clang-tools-extra"),
        ("brew", "brew install llvm"),
        ("other", "brew install llvm  # needs Homebrew, https://brew.sh"),
    ],
)
def test_the_command_is_one_that_this_machine_has(tmp_path, monkeypatch, manager, command):
    (tmp_path / manager).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert install_here(WAYS) == command
