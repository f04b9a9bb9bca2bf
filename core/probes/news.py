"""What a result says of the events that its model has not been told of: its own run's, and other panes'."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from workbench.core.plaintext import count, one_line
from workbench.core.probes.listing import Row, listed_events

if TYPE_CHECKING:
    from workbench.core.bench import Bench
    from workbench.core.tool import Call

OTHER_RUNS = 3
OTHER_RUN_CHARACTERS = 1500


class News(NamedTuple):
    lines: list[str]
    rows: list[Row]
    # How many are of its own run.
    own: int


class Meanwhile:
    """`bench.service(Meanwhile)`. Each of `notes` tells of something that happened out of sight, or is ""."""

    def __init__(self, bench: "Bench") -> None:
        self.notes: list[Callable[[], str]] = []

    async def aclose(self) -> None:
        pass


class _Told:
    def __init__(self) -> None:
        self.seq: int | None = None
        self.counts: Counter[str] = Counter()


def listen_from_now(call: "Call") -> None:
    """Before a model's first command. What came earlier is no news of its making."""
    told, probes = call.remembered(_Told), call.bench.probes
    if told.seq is None:
        told.seq = probes.last_seq
        told.counts.update({name: run.count for name, run in probes.kept_runs.items()})


def take_news(call: "Call", run_id: str, room: int = 5000) -> News:
    listen_from_now(call)
    told, probes = call.remembered(_Told), call.bench.probes
    since, told.seq = told.seq or 0, probes.last_seq
    fresh = probes.read(since_seq=since).events
    # Those of a page or a cell are in that tool's own results.
    panes = {
        each.session_id: each.pane_id for each in fresh if not each.pane_id.startswith(("browser-", "eval-"))
    }
    others = [name for name in panes if name != run_id]

    def listed(name: str, room: int, where: str = "") -> News:
        run = probes.run_info(name)
        total = (run.count if run else 0) - told.counts[name]
        told.counts[name] += total
        return News(*listed_events(probes, name, since, total, room, where), total)

    # A command that printed nothing has no run.
    news = listed(run_id, room) if run_id else News([], [], 0)
    for name in others[-OTHER_RUNS:]:
        run = probes.run_info(name)
        command = f", `{one_line(run.command, 80)}`" if run and run.command else ""
        other = listed(name, OTHER_RUN_CHARACTERS, f" ({panes[name] or 'a log'}{command})")
        news.lines.extend(other.lines)
        news.rows.extend(other.rows)
    if len(others) > OTHER_RUNS:
        news.lines.append(f"{count(len(others) - OTHER_RUNS, 'other run')} gave events too: see debug_read.")
    news.lines.extend(filter(None, (note() for note in call.bench.service(Meanwhile).notes)))
    return news
