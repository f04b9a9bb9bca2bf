import pytest

from workbench.core.bus import Bus
from workbench.core.probes.buffer import ProbeBuffer
from workbench.core.workspace.roots import Roots


def captured(folder, *chunks):
    """The events in some output that arrives in these pieces."""
    bus = Bus()
    buffer = ProbeBuffer(bus, Roots(folder, bus), 1000, keeps_runs=False)
    capture = buffer.begin_run(source="terminal", pane_id="p")
    for chunk in chunks:
        capture.feed(chunk)
    capture.close()
    return buffer.read().events


@pytest.fixture
def scan(project):
    return lambda *chunks: captured(project, *chunks)
