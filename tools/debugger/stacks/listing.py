"""Stacks as text: the project's frames, and the call that each is blocked in."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from workbench.core.bench import Bench
from workbench.core.plaintext import count, listed, one_line
from workbench.core.probes.capture.project_frames import ProjectFrames
from workbench.core.probes.wording import shortened
from workbench.core.secrets.masks import Masks
from workbench.core.watch.reports import Frame, Stack

SHOWN_STACKS = 12
SHOWN_FRAMES = 8
SHOWN_VALUES = 6


def listed_stacks(bench: Bench, stacks: Sequence[Stack], cwd: Path | None = None) -> list[str]:
    """Equal stacks are shown once. One with no frames is a remark, such as what was left out."""
    locate, masks = ProjectFrames(bench.roots, cwd), bench.service(Masks)

    def line(frame: Frame) -> str:
        place = locate(frame.path, frame.line)
        if place is None:
            return f"  in {frame.name}" + (
                f" ({os.path.basename(frame.path)}:{frame.line})" if frame.path else ""
            )
        values = list(masks.hide_captured(frame.values).items())[:SHOWN_VALUES]
        texts = (
            f"{name}={json.dumps(shortened(value, 60, 3, 2), ensure_ascii=False)}" for name, value in values
        )
        shown = ", ".join(one_line(text, 100) for text in texts)
        return f"  {one_line(frame.name, 80)} {place}  {shown}".rstrip()

    groups: dict[tuple[str, ...], list[str]] = {}
    # For each group, how many earlier ones differ from it only in their values.
    repeats: dict[tuple[str, ...], int] = {}
    seen_places = Counter[tuple[tuple[str, int], ...]]()
    elsewhere = []
    for stack in (each for each in stacks if each.frames):
        own = [number for number, frame in enumerate(stack.frames) if locate(frame.path, frame.line)]
        if not own:
            elsewhere.append(stack)
            continue
        # The library call that the project made says more than the innards of that.
        shown = ([own[0] - 1] if own[0] else []) + own[:SHOWN_FRAMES]
        more = [f"  … {len(own) - SHOWN_FRAMES} more"] if len(own) > SHOWN_FRAMES else []
        frames = (*(line(stack.frames[number]) for number in shown), *more)
        if frames not in groups:
            places = tuple((each.path, each.line) for each in stack.frames)
            repeats[frames] = seen_places[places]
            seen_places[places] += 1
        groups.setdefault(frames, []).append(stack.name)
    if elsewhere and not groups:
        first = elsewhere.pop(0)
        groups[tuple(map(line, first.frames[:3]))] = [first.name]
    lines = []
    # A hundred workers at one line must not crowd out the one task that stands elsewhere.
    chosen = sorted(groups, key=lambda frames: repeats.get(frames, 0))[:SHOWN_STACKS]
    for frames, names in (each for each in groups.items() if each[0] in chosen):
        counted = (name if times == 1 else f"{name} ×{times:,}" for name, times in Counter(names).items())
        lines += [f"{one_line(listed(counted, 4), 400)}:", *frames]
    if len(groups) > SHOWN_STACKS:
        lines.append(f"… and {count(len(groups) - SHOWN_STACKS, 'other stack')}.")
    if elsewhere:
        lines.append(f"{count(len(elsewhere), 'other')} with no frame in the project.")
    remarks = [f"{one_line(each.name, 400)}." for each in stacks if not each.frames]
    return lines + remarks[-SHOWN_STACKS:]
