import pytest
from textual.app import App

from workbench.app.themes import apply_theme
from workbench.widgets.rows.palette import Palette


@pytest.fixture
def palette(project):
    apply_theme(app := App(), "dark", project)
    return Palette(app)
