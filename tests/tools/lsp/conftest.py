import pytest

from workbench.tools.lsp import after_write


@pytest.fixture
def project(tmp_path):
    folder = tmp_path.resolve() / "my project"
    folder.mkdir()
    return folder


@pytest.fixture(autouse=True)
def patient_writes(monkeypatch):
    """On a busy machine, a server may need longer than a user should be made to wait."""
    monkeypatch.setattr(after_write, "WAIT_SECONDS", 60)
    monkeypatch.setattr(after_write, "FIRST_WAIT_SECONDS", 60)
