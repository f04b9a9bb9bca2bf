import json
import shutil

from tests.app.commands.test_workspace_commands import Screen
from tests.support.model import results, say, use
from tests.support.programs import REPOSITORY, need
from workbench.core.events import ToolFinished


async def test_one_conversation_reads_the_data_renames_rewrites_and_ends_green(agent, model, project):
    need("node"), need("typescript-language-server")
    shutil.copytree(REPOSITORY / "examples/js-shop", project, dirs_exist_ok=True)
    shutil.copytree(REPOSITORY / "examples/shop-data", project.parent / "shop-data")
    await Screen(agent.session).type("/add-dir ../shop-data")

    async def step(*calls):
        model.script(*(say("Next.", call) for call in calls), say("Done."))
        assert (await agent.ask("Go on.")).reason == "done"
        return "\n".join(results(model.requests[-1]))

    def sources():
        return "".join(path.read_text() for path in sorted(project.rglob("*.js")))

    assert "fail 1" in await step(use("run", command="node --test"))
    assert "| europe | 9.00 | 1.75 | 5 |" in await step(use("read", path="../shop-data/shipping-rates.pdf"))
    assert "| 2 | domestic | SAVE10 |" in await step(use("read", path="../shop-data/orders.db:orders"))

    original = sources()
    rename = {
        "action": "rename",
        "path": "src/cart.js",
        "line": 3,
        "symbol": "calcTotal",
        "new_name": "cartTotal",
    }
    assert "5 edits in 3 files" in await step(use("lsp", **rename))
    assert sources() == original
    await step(use("lsp", **rename, apply=True))
    assert sources() == original.replace("calcTotal", "cartTotal")

    await step(use("ast_edit", pattern="Math.round($X * 100) / 100", rewrite="roundCents($X)"))
    assert sources().count("Math.round") == 3
    await step(use("resolve", action="apply", reason="One way to round."))
    assert "Math.round" not in sources() and "roundCents(goods + shipping)" in sources()

    money = 'import { roundCents } from "./money.js";'
    await step(
        use("replace", path="src/cart.js", old='coupons.js";', new=f'coupons.js";\n{money}'),
        use("replace", path="src/shipping.js", old="// The rates", new=f"{money}\n\n// The rates"),
        use("replace", path="src/checkout.js", old='import { applyCoupon } from "./coupons.js";', new=money),
        use("replace", path="src/checkout.js", old="applyCoupon(subtotal, cart.coupon)", new="subtotal"),
    )
    green = await step(use("run", command="node --test"))
    assert "pass 3" in green and "fail 0" in green
    assert [event.output for event in agent.saw(ToolFinished) if event.is_error] == []


async def test_the_schemas_of_the_code_tools_are_small(tool):
    tools = tool.dispatcher.tools
    assert (
        len(json.dumps([tools[name].definition for name in ("lsp", "ast_grep", "ast_edit", "resolve")]))
        <= 2600
    )
