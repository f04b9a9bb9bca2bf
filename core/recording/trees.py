"""Call trees as text, with loops, recursion and imports folded."""

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence

from workbench.core.plaintext import count
from workbench.core.recording import wording
from workbench.core.recording.calls import Call
from workbench.core.recording.reader import Recording

DEEPEST_INDENT = 24
# Of a chain of calls longer than this, only the two ends are shown.
LONGEST_PATH = 14
SAME_SIBLINGS = 3


def representatives(siblings: Sequence[Call], each: int) -> list[Call]:
    """Of the calls of one function: the first few, the last, and the first that raised."""
    groups: dict[object, list[Call]] = {}
    for call in siblings:
        groups.setdefault(call.place.key, []).append(call)
    chosen = set()
    for group in groups.values():
        chosen.update(group if len(group) <= each + 2 and each > 1 else [*group[:each], group[-1]])
        chosen.update([call for call in group if call.raised][:1])
    return [call for call in siblings if call in chosen]


def to_depth(roots: Sequence[Call], depth: int) -> set[Call]:
    """What an import ran stays folded, unless it is the root or it failed."""
    shown: set[Call] = set()
    level = representatives(roots, SAME_SIBLINGS)
    for remaining in range(depth, -1, -1):
        shown.update(level)
        opened = [call for call in level if not _is_import(call) or (len(roots) == 1 and call is roots[0])]
        level = [
            child for call in opened if remaining for child in representatives(call.children, SAME_SIBLINGS)
        ]
        level = [call for call in level if not _is_import(call)]
    return shown


def _is_import(call: Call) -> bool:
    return call.place.is_module and call.caller is not None and call.ended and not call.raised


def around(roots: Sequence[Call], pinned: Iterable[Call], lines: int) -> set[Call]:
    """The paths to the pinned calls, then whatever lies nearest to them, latest first."""
    shown: set[Call] = set()
    for call in pinned:
        path = [call, *call.ancestors()]
        if len(path) > LONGEST_PATH:
            path = path[: LONGEST_PATH // 2] + path[-LONGEST_PATH // 2 :]
        if not shown or len(shown.union(path)) <= lines:
            shown.update(path)
    seen = Counter(call.place.key for call in shown)
    queue: list[tuple[int, int, int, Call]] = []

    def offer(siblings: Sequence[Call], distance: int) -> None:
        for call in representatives(siblings, 1):
            if call not in shown and not _is_import(call):
                heapq.heappush(queue, (distance, -call.position, id(call), call))

    offer(roots, 1)
    for call in list(shown):
        offer(call.children, 0 if call.place.file.is_test else 1)
    while queue and len(shown) < lines:
        distance, _, _, call = heapq.heappop(queue)
        if call not in shown and seen[call.place.key] < (4 if distance == 0 else 2):
            shown.add(call)
            seen[call.place.key] += 1
            offer(call.children, distance + 1)
    return shown


def render(
    recording: Recording, roots: Sequence[Call], shown: set[Call], width: int, marked: Sequence[Call] = ()
) -> list[str]:
    on_path = {above for call in shown if call.caller not in shown for above in call.ancestors()} - shown
    lines: list[str] = []
    error = ""
    # Siblings that are left to show, last first, with their depth.
    pending: list[tuple[list[Call], int]] = [(list(reversed(roots)), 0)]
    while pending:
        siblings, depth = pending[-1]
        indent = " " * min(depth, DEEPEST_INDENT)
        hidden = []
        while siblings and siblings[-1] not in shown and siblings[-1] not in on_path:
            hidden.append(siblings.pop())
        if hidden:
            lines.append(f"{indent}… {_summed_up(recording, hidden)}")
        if not siblings:
            pending.pop()
            continue
        call = siblings.pop()
        if call in on_path:
            chain = [call]
            while deeper := next((each for each in chain[-1].children if each in on_path), None):
                chain.append(deeper)
            lines.append(f"{indent}… {count(len(chain), 'level')} down, through {names(chain)}")
            pending.append(([each for each in reversed(chain[-1].children) if each in shown], depth + 1))
            continue
        line = indent + wording.headline(recording, call, width, said=error)
        error = call.last.error if call.last and call.raised else error
        children = call.children
        if any(child in shown or child in on_path for child in children):
            pending.append((children[::-1], depth + 1))
        elif children:
            line += f" [{count(sum(1 for _ in call.below()) - 1, 'call')} inside]"
        if call.has_gap:
            line += " [part of it is not shown]"
        lines.append(line + (" ◀" if call in marked else ""))
    return lines


def names(calls: Sequence[Call]) -> str:
    times = Counter("imports" if call.place.is_module else call.place.name for call in calls)
    listed = [
        wording.short(name, 40) + (f" ×{each:,}" if each > 1 else "") for name, each in times.most_common(3)
    ]
    return ", ".join(listed) + (f" and {count(len(times) - 3, 'other')}" if len(times) > 3 else "")


def _summed_up(recording: Recording, calls: Sequence[Call]) -> str:
    first, last = recording.number(calls[0]), recording.number(calls[-1])
    raised = sum(call.raised for call in calls)
    numbers = f"#{first}" if first == last else f"#{first}–#{last}"
    more = " or more" if calls[0].caller and calls[0].caller.has_gap else ""
    return f"{numbers} {names(calls)}{more}" + (f"; {raised:,} raised" if raised else "")
