import pytest

from workbench.core.system.installing import install_here
from workbench.tools.lsp.servers.catalog import servers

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


def test_no_language_server_needs_homebrew_on_linux(tmp_path, monkeypatch):
    (tmp_path / "apt").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    commands = {server.name: install_here(server.install) for server in servers(None)}
    assert not [command for command in commands.values() if "brew" in command]
    assert commands["zls"] == "download it from https://github.com/zigtools/zls/releases"
