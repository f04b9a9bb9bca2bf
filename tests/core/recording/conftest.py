import re

import pytest

from tests.support.watching import use_python, write

# The two shops match line for line.
SHOP = {
    "shop.py": """
        RATES = {"gold": 0.2, "silver": 0.1}
        def rate_for(tier):
            try:
                return RATES[tier]
            except KeyError:
                return 0

        class Cart:
            def __init__(self, tier):
                self.tier = tier
                self.items = []

            def add(self, price):
                self.items.append(price)

            def total(self):
                amount = 0
                for price in self.items:
                    amount += price
                rate = rate_for(self.tier)
                return discounted(amount, rate)

        def discounted(amount, share):
            cut = amount * share
            return amount - cut
    """,
    "test_shop.py": """
        from shop import Cart
        def cart(tier):
            made = Cart(tier)
            for _ in range(50):
                made.add(2)
            return made
        def test_gold():
            assert cart("gold").total() == 80
        def test_capital():
            assert cart("Gold").total() == 80
        def test_silver():
            assert cart("silver").total() == 90
    """,
    "shop.js": """
        const RATES = { gold: { share: 0.2 }, silver: { share: 0.1 } };
        function rate_for(tier) {
          try {
            return RATES[tier].share;
          } catch {
            return 0;
        } }
        class Cart {
          constructor(tier) {
            this.tier = tier;
            this.items = [];
          }
          add(price) {
            this.items.push(price);
          }
          total() {
            let amount = 0;
            for (const price of this.items)
              amount += price;
            const rate = rate_for(this.tier);
            return discounted(amount, rate);
        } }
        function discounted(amount, share) {
          const cut = amount * share;
          return amount - cut;
        }
        module.exports = { Cart };
    """,
    "shop.test.js": """
        const { Cart } = require("./shop.js"), test = require("node:test"), assert = require("assert");
        function cart(tier) {
          const made = new Cart(tier);
          for (let index = 0; index < 50; index += 1)
            made.add(2);
          return made; }
        test("gold", () => {
          assert.equal(cart("gold").total(), 80); });
        test("capital", () => {
          assert.equal(cart("Gold").total(), 80); });
        test("silver", () => {
          assert.equal(cart("silver").total(), 90); });
    """,
}
TESTS = {"py": "pytest -q", "js": "node --test shop.test.js"}
RUNNERS = {"py": "python3", "js": "node"}


@pytest.fixture(autouse=True)
def own_python(monkeypatch):
    use_python(monkeypatch, "own")


@pytest.fixture(params=["py", "js"])
def language(request):
    return request.param


@pytest.fixture
async def shop(tool, project, language):
    """The result of recording the shop's tests."""
    write(project, SHOP)
    return (await tool("run", command=TESTS[language], record=True)).text


@pytest.fixture
def record(tool, project, language):
    """Writes the script in the test's language, and records it."""

    async def run(py, js, **more):
        write(project, {f"main.{language}": py if language == "py" else js})
        return (await tool("run", command=f"{RUNNERS[language]} main.{language}", record=True, **more)).text

    return run


@pytest.fixture
def ask(tool):
    async def question(action, **arguments):
        return (await tool("recording", action=action, **arguments)).text

    return question


def number(text, call):
    """The number of the last call in an answer that begins so."""
    return int(re.findall(rf"#(\d+) {re.escape(call)}", text)[-1])
