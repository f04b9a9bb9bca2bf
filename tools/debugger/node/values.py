"""Reading the values of a paused Node program, through the watcher's serialiser."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from workbench.core.watch import environment
from workbench.tools.debugger.backend import PAGE, REQUEST_SECONDS, DebuggerRefusal, Variable, VariablePage
from workbench.tools.debugger.node.wire import Inspector
from workbench.tools.debugger.replies import Json

# The inspector frees this group whenever the program resumes.
GROUP = "backtrace"
INSIDE = "globalThis[Symbol.for('workbench')]"
EVALUATION_MILLISECONDS = REQUEST_SECONDS * 1000 // 4
_WITHOUT_PARTS = ("proxy", "date", "regexp")


@cache
def _setup() -> str:
    values = (environment.INSIDE / "node/values.cjs").read_text(encoding="utf-8")
    ours = Path(__file__).with_name("inside.js").read_text(encoding="utf-8").rstrip().removesuffix(";")
    module = f"((module, require) => {{\n{values}\nreturn module.exports }})({{}}, globalThis.require)"
    return f"({ours})({module});\n//# sourceURL=workbench:setup"


def describe(found: Json) -> str:
    """What the inspector itself says of a value: all of a string or an error's message."""
    if found["type"] == "string":
        return json.dumps(found["value"], ensure_ascii=False)
    text = found.get("description") or (json.dumps(found["value"]) if "value" in found else found["type"])
    return str(text).partition("\n" if found["type"] == "function" else "\n    at ")[0]


class Values:
    def __init__(self, wire: Inspector) -> None:
        self._wire = wire
        self._objects: list[Json] = []
        self._first_ref = 1

    async def prepare(self, context: int) -> None:
        """Each context, such as one that jest makes for a test file, needs the serialiser once."""
        await self._wire.ask(
            "Runtime.evaluate",
            expression=_setup(),
            contextId=context,
            includeCommandLineAPI=True,
            silent=True,
            disableBreaks=True,
        )

    def forget(self) -> None:
        self._first_ref += len(self._objects)
        self._objects.clear()

    def keep(self, found: Json) -> int:
        self._objects.append(found)
        return self._first_ref + len(self._objects) - 1

    def _variable(self, name: str, text: str, found: Json) -> Variable:
        is_object = found["type"] == "object" and "objectId" in found
        has_parts = is_object and found.get("subtype") not in _WITHOUT_PARTS
        return Variable(
            name, text, found.get("className") or found["type"], self.keep(found) if has_parts else 0
        )

    async def variable(self, name: str, found: Json) -> Variable:
        if found["type"] != "object" or "objectId" not in found or found.get("subtype") == "error":
            return self._variable(name, describe(found), found)
        text = await self._call(found, f"function () {{ return {INSIDE}.summary(this) }}", [])
        return self._variable(name, text["value"], found)

    async def page(self, ref: int, start: int) -> VariablePage:
        if not 0 <= ref - self._first_ref < len(self._objects):
            raise DebuggerRefusal(f"There is no ref {ref} at this stop.")
        found = self._objects[ref - self._first_ref]
        function = f"function (...given) {{ return {INSIDE}.page(this, ...given) }}"
        total, *flat = await self.items(await self._call(found, function, [start, PAGE, "extras" in found]))
        variables = [
            self._variable(name["value"], text["value"], part)
            for name, text, part in zip(flat[::3], flat[1::3], flat[2::3], strict=True)
        ]
        extras = found.get("extras", {})
        if "extras" not in found and total["value"] <= PAGE:
            extras = await self._hidden_parts(found)
        if start + PAGE >= total["value"]:
            variables += [await self.variable(*each) for each in extras.items()]
        return VariablePage(variables, total["value"] + len(extras))

    async def _hidden_parts(self, found: Json) -> Json:
        """Those that only the inspector can read: private fields, a promise's result, an error's fields."""
        reply = await self._wire.ask("Runtime.getProperties", objectId=found["objectId"], ownProperties=True)
        parts = reply.get("privateProperties", [])
        parts += [each for each in reply.get("internalProperties", ()) if "Promise" in each["name"]]
        if found.get("subtype") == "error":
            parts += reply["result"]
        return {each["name"]: each["value"] for each in parts if "value" in each}

    async def items(self, array: Json) -> list[Json]:
        reply = await self._wire.ask("Runtime.getProperties", objectId=array["objectId"], ownProperties=True)
        return [each["value"] for each in reply["result"] if each["name"].isdigit()]

    async def _call(self, found: Json, function: str, arguments: list[Any], **options: Any) -> Json:
        reply = await self._wire.ask(
            "Runtime.callFunctionOn",
            objectId=found["objectId"],
            functionDeclaration=function,
            arguments=[{"value": each} for each in arguments],
            objectGroup=GROUP,
            silent=True,
            **options,
        )
        return _outcome(reply)

    async def evaluate(self, expr: str, frame_id: str, **options: Any) -> Json:
        reply = await self._wire.ask(
            "Debugger.evaluateOnCallFrame",
            callFrameId=frame_id,
            expression=expr,
            objectGroup=GROUP,
            silent=True,
            timeout=EVALUATION_MILLISECONDS,
            **options,
        )
        return _outcome(reply)

    async def as_json(self, found: Json) -> Any:
        if found.get("subtype") == "promise":
            inner = await self._hidden_parts(found)
            if inner["[[PromiseState]]"]["value"] == "fulfilled":
                found = inner["[[PromiseResult]]"]
        if "objectId" not in found:
            return found.get("value", found.get("description", "undefined"))
        function = f"function () {{ return {INSIDE}.plain(this) }}"
        return (await self._call(found, function, [], returnByValue=True)).get("value")


def _outcome(reply: Json) -> Json:
    if "exceptionDetails" in reply:
        raise DebuggerRefusal(describe(reply["result"]))
    result: Json = reply["result"]
    return result
