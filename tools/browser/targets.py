"""Finding the element that a `target` means."""

import asyncio
import contextlib
import json
import re
import time
from collections.abc import Iterator

from playwright.async_api import Error, Frame, Locator, Page

from workbench.core.errors import WorkbenchError

_REFERENCE = re.compile(r"(?:.*\[ref=|\[|ref[=: ]|@)?((?:f\d+)?e\d+)(?:\].*)?")
# A line of the outline, such as `button "Save"`.
_ROLE_AND_NAME = re.compile(r"""([a-z]+) (["'])(.+)\2""")
FIELDS = "input, textarea, select, [contenteditable]"


async def find(page: Page, target: str, seconds: float, *, field: bool = False) -> Locator:
    """By a reference, a selector, or what a person would call it. With `field`, words name only fields."""
    target = target.strip()
    if reference := _REFERENCE.fullmatch(target):
        found = page.locator(f"aria-ref={reference[1]}")
        with contextlib.suppress(Error):
            if await found.count():
                return found
        raise WorkbenchError(f"{reference[1]} is not on the page any more. Observe it again.")
    deadline = time.monotonic() + seconds
    while True:
        # A close match in any frame comes before a loose one in the first.
        ways: tuple[Locator, ...]
        for ways in zip(*(_ways(frame, target, field) for frame in page.frames), strict=True):
            for way in ways:
                # Plain words are seldom a valid selector.
                with contextlib.suppress(Error):
                    if (matches := await (shown := way.filter(visible=True)).count()) == 1:
                        return shown
                    if matches:
                        raise WorkbenchError(f"{matches} elements match {target!r}. Use a ref from observe.")
        if time.monotonic() > deadline:
            raise WorkbenchError(
                f"No visible {'field' if field else 'element'} matches {target!r}. "
                "Observe the page, and use a ref such as e5."
            )
        await asyncio.sleep(0.1)


def _ways(frame: Frame, target: str, field: bool) -> Iterator[Locator]:
    if line := _ROLE_AND_NAME.fullmatch(target):
        yield frame.get_by_role(line[1], name=line[3], exact=True)  # type: ignore[arg-type]
    selected = frame.locator(target.replace(":contains(", ":has-text("))
    # `Details` and `Search` are words, though they are also the names of elements.
    is_words = re.fullmatch(r"[\w ]+", target) and not target.islower()
    quoted = json.dumps(target, ensure_ascii=False)
    if field:
        fields = frame.locator(FIELDS)
        yield fields.and_(_labelled(frame, target, exact=True))
        yield fields.and_(selected) if target.isalpha() else selected
        yield fields.and_(frame.locator(f"[name={quoted}], [id={quoted}]"))
        yield fields.and_(_labelled(frame, target, exact=False))
        return
    yield _named(frame, target, exact=True)
    yield _labelled(frame, target, exact=True)
    text = frame.get_by_text(target, exact=True)
    yield from (text, selected) if is_words else (selected, text)
    yield frame.get_by_alt_text(target, exact=True).or_(frame.get_by_title(target, exact=True))
    yield frame.locator("select").filter(has=frame.locator(f"option:text-is({quoted})"))
    yield _named(frame, target, exact=False)
    yield frame.get_by_text(target)
    yield frame.locator(f"[id={quoted}], [data-testid={quoted}]")


def _named(frame: Frame, name: str, *, exact: bool) -> Locator:
    button, link = (frame.get_by_role(role, name=name, exact=exact) for role in ("button", "link"))
    return button.or_(link)


def _labelled(frame: Frame, label: str, *, exact: bool) -> Locator:
    return frame.get_by_label(label, exact=exact).or_(frame.get_by_placeholder(label, exact=exact))
