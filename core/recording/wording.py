"""Calls and steps as lines of text."""

from collections import Counter
from collections.abc import Sequence

from workbench.core.plaintext import count, printable
from workbench.core.recording.calls import Call, Gap, Step
from workbench.core.recording.reader import Recording

SOURCE_CHARACTERS = 90
ROOM_PER_ARGUMENT = 16
_EMPTY = ("None", "False", "undefined", "null", "false", "()", "{}", "[]")
_RECEIVERS = ("self", "cls", "this")


def is_receiver(argument: tuple[str, str]) -> bool:
    return argument[0] in _RECEIVERS


def short(text: str, width: int) -> str:
    return printable(text if len(text) <= width else f"{text[: width - 1]}…")


def shared_out(values: Sequence[str], room: int) -> list[str]:
    """Short values stay whole, and the long ones share what is left, so none crowds out the next."""
    widths = {}
    for left, index in enumerate(sorted(range(len(values)), key=lambda index: len(values[index]))):
        widths[index] = max(min(len(values[index]), room // (len(values) - left)), 10)
        room -= min(widths[index], len(values[index]))
    return [short(value, widths[index]) for index, value in enumerate(values)]


def outcome(call: Call, width: int, said: str = "") -> str:
    """`said` is an error that a line above has given in full."""
    if call.last is not None and call.raised:
        return (
            "raised the same" if call.last.error == said else f"raised {short(call.last.error, width + 20)}"
        )
    if call.result is None:
        return "(no end recorded)"
    return "" if call.place.is_module else f"→ {short(call.result, width)}"


def _listed(arguments: list[tuple[str, str]], room: int) -> str:
    """Of too many, the empty ones are left out first, and then the last."""
    most = max(room // ROOM_PER_ARGUMENT, 3)
    chosen = sorted(arguments, key=lambda each: each[1] in _EMPTY)[:most]
    shown = [each for each in arguments if each in chosen]
    values = shared_out([value for _, value in shown], room)
    parts = [f"{name}={value}" for (name, _), value in zip(shown, values, strict=True)]
    return ", ".join(parts + ([f"…+{len(arguments) - len(shown)}"] if len(shown) < len(arguments) else []))


def headline(
    recording: Recording, call: Call, width: int = 160, *, receiver: bool = False, said: str = ""
) -> str:
    """`#12 total(cart=Cart(…)) → 40.5`"""
    context = f" [{call.context}]" if call.context else ""
    if call.place.is_module:
        return (
            f"#{recording.number(call)} {call.place.file.shown} top "
            f"level{context} {outcome(call, width // 2, said)}"
        ).rstrip()
    arguments = [each for each in call.arguments if receiver or not is_receiver(each)]
    arguments = [each for each in arguments if receiver or each not in (("args", "()"), ("kwargs", "{}"))]
    ending = outcome(call, width * 2 // 5, said)
    listed = _listed(arguments, width - len(ending) - len(call.place.name))
    return f"#{recording.number(call)} {printable(call.place.name)}({listed}){context} {ending}"


def source_of(step: Step) -> str:
    site, file = step.place.site, step.place.file
    text = file.line(step.line) if step.kind == "x" else file.text(site.line, min(site.end, site.line + 8))
    return short(" ".join(text.split()), SOURCE_CHARACTERS)


def effect(step: Step, width: int) -> str:
    """What the step did, without its source."""
    kind = step.place.site.kind
    if step.kind == "x":
        return f"raised {short(step.error, width)}"
    if step.kind == "h":
        return f"caught {short(step.error, width)}" + (
            f", from line {step.raised_at}" if step.raised_at else ""
        )
    if step.kind == "r" or kind == "yield":
        return f"{'returns' if step.kind == 'r' else 'yields'} {short(step.result, width)}"
    values = shared_out([value for _, value in step.values], width)
    shown = [f"{short(name, 40)} = {value}" for (name, _), value in zip(step.values, values, strict=True)]
    return ", ".join([*([kind] if kind in ("true", "false", "done") else []), *shown])


def step_line(step: Step, width: int = 160) -> str:
    did = effect(step, width)
    return f"{step.line:>4} {source_of(step)}" + (f"  ⇒ {did}" if did else "")


def item_line(recording: Recording, item: Step | Call | Gap, width: int = 160) -> str:
    if isinstance(item, Gap):
        return "     … steps that were not kept, or not read here"
    if isinstance(item, Step):
        return step_line(item, width)
    if not item.ended and item.last is None and not item.items:
        recording.settle(item)
    return f"{item.parent_line or '':>4}   calls {headline(recording, item, width)}"


def title(recording: Recording, call: Call, width: int = 600) -> str:
    caller = recording.caller_of(call)
    place = f"at {call.place.where}"
    if caller is not None:
        place += (
            f", from #{recording.number(caller)} {caller.place.name} at "
            f"{caller.place.file.shown}:{call.parent_line}"
        )
    return f"{headline(recording, call, width, receiver=True)}\n  {printable(place)}"


def folded_steps(recording: Recording, call: Call, room: int, keep: Sequence[Step | Call] = ()) -> list[str]:
    """A call line by line in about `room` bytes. Of what repeats, the first and last rounds stay."""
    for rounds, width, most in ((3, 140, 60), (2, 100, 40), (1, 90, 28), (1, 70, 18), (1, 60, 10)):
        lines = _folded(recording, call, rounds, width, most, keep)
        if len("\n".join(lines).encode()) <= room:
            break
    return lines


def _folded(
    recording: Recording, call: Call, rounds: int, width: int, most: int, keep: Sequence[Step | Call]
) -> list[str]:
    def key(item: Step | Call | Gap) -> object:
        if isinstance(item, Gap):
            return id(item)
        return (item.place, item.parent_line) if isinstance(item, Call) else (item.place, item.kind)

    totals, seen = Counter(map(key, call.items)), Counter[object]()
    chosen = []
    for index, item in enumerate(call.items):
        seen[key(item)] += 1
        if seen[key(item)] <= rounds or totals[key(item)] - seen[key(item)] < rounds or item in keep:
            chosen.append(index)
    if len(chosen) > most:
        kept = [index for index in chosen if call.items[index] in keep]
        chosen = sorted({*chosen[: most // 3], *chosen[-(most - most // 3) :], *kept})
    lines, previous = [], -1
    for index in chosen:
        if index > previous + 1:
            lines.append(f"     … {count(index - previous - 1, 'step')}")
        lines.append(item_line(recording, call.items[index], width))
        previous = index
    return lines
