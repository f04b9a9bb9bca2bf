"""JavaScript for a page, written as one would type it in the console."""

import asyncio
from pathlib import Path

from playwright.async_api import Locator, Page

from workbench.tools.cells.script import outside_functions, parsed, statements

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
        code = code if parsed(whole).has_error else whole
    program = parsed(code)
    if not any(node.type in ("await", "return") for node in outside_functions(program)):
        return code
    if (last := statements(program)[-1]).type == "expression_statement":
        source = code.encode()
        code = f"{source[: last.start_byte].decode()};return {source[last.start_byte :].decode()}"
    return f"async () => {{{code}\n}}"
