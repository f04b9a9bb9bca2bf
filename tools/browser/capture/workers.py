"""The consoles of shared and service workers, which belong to no page."""

import contextlib
import json
from typing import Any

from playwright.async_api import Browser, Error

from workbench.tools.browser.capture.console import Console, formatted

KINDS = ("shared_worker", "service_worker")


async def listen_to_workers(browser: Browser, console: Console) -> None:
    session = await browser.new_browser_cdp_session()

    async def join(event: dict[str, Any]) -> None:
        if event["targetInfo"]["url"].startswith("chrome"):
            return
        # It may end before we get to it.
        with contextlib.suppress(Error):
            joined = await session.send(
                "Target.attachToTarget", {"targetId": event["targetInfo"]["targetId"]}
            )
            # This also replays what it has logged so far.
            enable = json.dumps({"id": 1, "method": "Runtime.enable"})
            await session.send("Target.sendMessageToTarget", joined | {"message": enable})

    session.on("Target.targetCreated", join)
    session.on("Target.receivedMessageFromTarget", lambda event: _take(json.loads(event["message"]), console))
    await session.send(
        "Target.setDiscoverTargets", {"discover": True, "filter": [{"type": kind} for kind in KINDS]}
    )


def _text(value: dict[str, Any]) -> str:
    return str(value.get("value", value.get("description", value.get("type", ""))))


def _take(message: dict[str, Any], console: Console) -> None:
    params = message.get("params", {})
    if message.get("method") == "Runtime.consoleAPICalled":
        frame = (params.get("stackTrace", {}).get("callFrames") or [{}])[0]
        text = formatted([_text(each) for each in params["args"]])
        console.message(params["type"], text, frame.get("url", ""), frame.get("lineNumber", 0) + 1)
    elif message.get("method") == "Runtime.exceptionThrown":
        details = params["exceptionDetails"]
        stack = _text(details.get("exception", {})) or details["text"]
        console.crash(
            stack.partition("\n    at ")[0], stack, details.get("url", ""), details["lineNumber"] + 1
        )
