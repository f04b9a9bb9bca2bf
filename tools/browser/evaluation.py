"""JavaScript for a page, written as one would type it in the console."""

import asyncio
from pathlib import Path

from playwright.async_api import Locator, Page

from workbench.core.syntax.javascript import outside_functions, parse, statements
from workbench.core.syntax.trees import faults, span

RUNNER = Path(__file__).with_name("evaluate.js").read_text(encoding="utf-8")


async def value_of(code: str, scope: Page | Locator) -> str:
    code = await asyncio.to_thread(_runnable, code)
    arguments = "code" if isinstance(scope, Page) else "element, code"
    given = "code" if isinstance(scope, Page) else "code, element"
    return str(await scope.evaluate(f"({arguments}) => ({RUNNER})({given})", code))


def _runnable(code: str) -> str:
    """Code for `eval`, which takes no `await` or `return` and reads `{` as a block."""
    if code.lstrip().startswith(("{", "function", "async function")):
        whole = f"({code.rstrip().removesuffix(';')}\n)"
        code = code if faults(parse(whole)) else whole
    program = parse(code)
    if not any(node.kind() in ("await", "return") for node in outside_functions(program)):
        return code
    if (last := statements(program)[-1]).kind() == "expression_statement":
        start = span(last)[0]
        code = f"{code[:start]};return {code[start:]}"
    return f"async () => {{{code}\n}}"
