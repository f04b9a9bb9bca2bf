"""Recording a command for the person, and opening the view on it."""

import asyncio
from pathlib import Path

from workbench.app.recording.screen import RecordingView
from workbench.app.review.screen import ReviewUi
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line
from workbench.core.probes.event import ProbeEvent
from workbench.core.recording.playback import Playback
from workbench.core.watch.runs import Watches


async def open_recording(ui: ReviewUi, run_id: str | None, test: str = "") -> None:
    """By default, the last."""
    recording = await ui.bench.service(Watches).recording(run_id)
    await ui.dialog(RecordingView(ui, await asyncio.to_thread(Playback, recording, test)))


async def record_command(ui: ReviewUi, command: str, cwd: Path, test: str = "") -> None:
    run = await ui.bench.service(Watches).start(ui.bench, command, cwd, [], record=True)
    ui.say(f"Recording `{one_line(command, 80)}`. The view opens when it ends, and /record opens it sooner.")
    assert run.pane is not None
    run.pane.caption = "recorded"
    while run.pane.alive and run.pane.exit_code is None:
        await run.pane.changed(60)
    await open_recording(ui, run.run_id, test)


async def record_event(ui: ReviewUi, event: ProbeEvent) -> None:
    """Its run is opened if it was recorded, and else run again."""
    test = event.test or str(event.vals.get("test") or "")
    run = ui.bench.probes.run_info(event.session_id)
    if event.session_id in ui.bench.service(Watches).recordings:
        await open_recording(ui, event.session_id, test)
    elif run is None or not run.command or event.source in ("preview", "log"):
        raise WorkbenchError(f"Event {event.seq} came from no known command. /record COMMAND records one.")
    else:
        await record_command(ui, run.command, run.cwd or ui.bench.roots.cwd, test)
