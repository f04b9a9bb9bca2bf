"""Reading the values of a paused Node program."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from workbench.tools.debugger.backend import PAGE, REQUEST_SECONDS, DebuggerRefusal, Variable, VariablePage
from workbench.tools.debugger.node.wire import InspectorWire
from workbench.tools.debugger.replies import Json

# The inspector frees this group whenever the program resumes.
GROUP = "backtrace"
INSIDE = "globalThis[Symbol.for('workbench')]"
EVALUATION_MILLISECONDS = REQUEST_SECONDS * 1000 // 4
_MODULE_WRAPPER = {"exports", "require", "module", "__filename", "__dirname"}
# Only one page of a large collection ever crosses the wire.
_WINDOW = """function (start, count) {
  const page = Object.create(null), keyed = this instanceof Map;
  let total = this.length;
  if (keyed || this instanceof Set) {
    let index = 0;
    total = this.size;
    for (const item of this) {
      if (index >= start + count) break;
      if (index >= start) page[keyed && typeof item[0] === "string" ? `'${item[0]}'` : index] =
        keyed && typeof item[0] === "string" ? item[1] : item;
      index += 1;
    }
  } else if (Array.isArray(this) || ArrayBuffer.isView(this)) {
    for (let index = start; index < Math.min(total, start + count); index++) page[index] = this[index];
  } else {
    const keys = Object.getOwnPropertyNames(this);
    total = keys.length;
    if (total <= count) return null;
    for (const key of keys.slice(start, start + count))
      Object.defineProperty(page, key, Object.getOwnPropertyDescriptor(this, key));
  }
  page["[[total]]"] = total;
  return page;
}"""


@cache
def plain_function() -> str:
    return (Path(__file__).with_name("plain.js")).read_text(encoding="utf-8")


def describe(found: Json) -> str:
    if found["type"] == "string":
        return json.dumps(found["value"], ensure_ascii=False)
    text = str(
        found.get("description") or (json.dumps(found["value"]) if "value" in found else found["type"])
    )
    preview = found.get("preview")
    if found["type"] == "function" or found.get("subtype") == "error":
        return text.partition("\n    at ")[0] if found["type"] != "function" else text.partition("\n")[0]
    if not preview or found.get("subtype") in ("date", "regexp"):
        return text
    listed = found.get("subtype") in ("array", "typedarray")
    if "entries" in preview:
        parts = [
            " => ".join(_brief(entry[side]) for side in ("key", "value") if side in entry)
            for entry in preview["entries"]
        ]
    else:
        shown = [each for each in preview["properties"] if not listed or each["name"].isdigit()]
        parts = [("" if listed else f"{each['name']}: ") + _brief(each) for each in shown]
    inner = ", ".join([*parts, "…"] if preview["overflow"] else parts)
    return f"{text} [{inner}]" if listed else f"{text} {{{inner}}}".removeprefix("Object ")


def _brief(part: Json) -> str:
    text = part.get("value", part.get("description", ""))
    if part["type"] == "string":
        return json.dumps(text, ensure_ascii=False)
    if part.get("properties") and text == "Object":
        return describe({"type": "object", "description": text, "preview": part})
    return "{…}" if text == "Object" else str(text or part["type"])


class Values:
    def __init__(self, wire: InspectorWire) -> None:
        self._wire = wire
        self._objects: list[Json] = []
        self._first_ref = 1

    def forget(self) -> None:
        self._first_ref += len(self._objects)
        self._objects.clear()

    def keep(self, found: Json) -> int:
        self._objects.append(found)
        return self._first_ref + len(self._objects) - 1

    def variable(self, name: str, found: Json) -> Variable:
        has_parts = found["type"] == "object" and "objectId" in found
        kind = found.get("className") or found["type"]
        return Variable(name, describe(found), kind, self.keep(found) if has_parts else 0)

    async def page(self, ref: int, start: int) -> VariablePage:
        if not 0 <= ref - self._first_ref < len(self._objects):
            raise DebuggerRefusal(f"There is no ref {ref} at this stop.")
        found = self._objects[ref - self._first_ref]
        window = {} if "extras" in found else await self._call(found, _WINDOW, [start, PAGE])
        identity = window.get("objectId") or found["objectId"]
        reply = await self._wire.ask(
            "Runtime.getProperties", objectId=identity, ownProperties=True, generatePreview=True
        )
        getter: Json = {"type": "accessor", "description": "[getter]"}
        listed = [*reply["result"], *reply.get("privateProperties", ())]
        parts = {
            each["name"]: each.get("value") or getter for each in listed if "value" in each or "get" in each
        }
        if total := parts.pop("[[total]]", None):
            return VariablePage([self.variable(*each) for each in parts.items()], int(total.get("value", 0)))
        if "extras" in found:
            hidden = _MODULE_WRAPPER if "__filename" in parts else ()
            parts = {
                name: part
                for name, part in parts.items()
                if name not in hidden and part["type"] != "function"
            }
            parts |= found["extras"]
        return VariablePage(
            [self.variable(*each) for each in list(parts.items())[start : start + PAGE]], len(parts)
        )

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
            reply = await self._wire.ask(
                "Runtime.getProperties", objectId=found["objectId"], ownProperties=True
            )
            inner = {each["name"]: each["value"] for each in reply.get("internalProperties", ())}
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
