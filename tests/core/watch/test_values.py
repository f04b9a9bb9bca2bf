"""Values show what a person wants first, and showing them runs none of the program's code."""

import pytest

from tests.support.watching import use_python, write

PYTHON = """
    import attr, dataclasses, django, numpy, pandas, pydantic, sqlalchemy
    from django.conf import settings
    from sqlalchemy import orm

    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
    settings.configure(DATABASES={"default": database}, DEBUG=True)
    django.setup()
    from django.db import connection, models

    class Book(models.Model):
        title = models.TextField()
        class Meta:
            app_label = "shop"

    class Row(orm.declarative_base()):
        __tablename__ = "rows"
        id = sqlalchemy.Column(sqlalchemy.Integer, primary_key=True)

    @dataclasses.dataclass
    class Login:
        user: str
        word: str = dataclasses.field(repr=False)

    @attr.define
    class Pin:
        user: str
        word: str = attr.field(repr=False)

    class Model(pydantic.BaseModel):
        user: str
        word: str = pydantic.Field(repr=False)

    class Slotted:
        __slots__ = ("x", "unset")
        def __init__(self):
            self.x = 1

    class Touchy:
        def __repr__(self):
            print("TOUCHED")
        __str__ = __len__ = __iter__ = __bool__ = __repr__
        lazy = property(__repr__)
        def __getattr__(self, name):
            print("TOUCHED")

    def show(value, after=None):
        pass

    for value in (
        Book.objects.filter(title="a"), Book(id=1, title="a"), Row(id=1),
        Login("ann", "hush"), Pin("ann", "hush"), Model(user="ann", word="hush"),
        Slotted(), Touchy(), numpy.zeros((2, 1)), pandas.DataFrame({"a": [1]}),
    ):
        show(value)
    show(list(range(10**5)), "seen")
    print("queries:", len(connection.queries))
"""
JAVASCRIPT = """
    function show(value, after) {}
    const touch = () => console.log("TOUCHED");
    class Point { x = 1; get lazy() { touch(); } toString() { touch(); } toJSON() { touch(); } }
    const loop = { a: 1 };
    loop.self = loop;
    for (const value of [
      new Point(), { get lazy() { touch(); } },
      new Proxy({}, { get: touch, ownKeys: touch, getPrototypeOf: touch }),
      new Map([["a", new Set([1])]]), loop, 10n, new Date(0), new RangeError("far"),
    ]) show(value);
    show(Array.from({ length: 1e5 }, String), "seen");
"""


@pytest.mark.parametrize("record", [False, True])
async def test_python(tool, bench, project, monkeypatch, record):
    use_python(monkeypatch, "oldest")
    write(project, {"main.py": PYTHON})
    text = (await tool("run", command="python3 main.py", trace=["show"], record=record)).text
    *values, large = [event.vals for event in bench.probes.read(label="show:call").events]
    assert [each["value"] for each in values] == [
        {"model": "<class Book>", "rows": "not fetched yet"},
        {"id": 1, "title": "a"},
        {"id": 1},
        *[{"user": "ann"}] * 3,
        {"x": 1},
        {},
        {"shape": [2, 1], "dtype": "float64", "values": [0, 0]},
        {"shape": [1, 1], "columns": {"a": "int64"}, "head": [[1]]},
    ]
    assert large["after"] == "seen"
    assert "queries: 0" in text
    assert "TOUCHED" not in text
    if record:
        calls = (await tool("recording", action="find", name="show")).text
        assert "Login(user='ann')" in calls
        assert "after='seen'" in calls
        assert "hush" not in calls


@pytest.mark.parametrize("record", [False, True])
async def test_javascript(tool, bench, project, record):
    write(project, {"main.js": JAVASCRIPT})
    text = (await tool("run", command="node main.js", trace=["show"], record=record)).text
    *values, large = [event.vals for event in bench.probes.read(label="show:call").events]
    assert [each["value"] for each in values] == [
        {"x": 1},
        {"lazy": "[getter]"},
        "[Proxy]",
        {"a": [1]},
        {"a": 1, "self": "[cycle]"},
        "10",
        "1970-01-01T00:00:00.000Z",
        "RangeError: far",
    ]
    assert large["after"] == "seen"
    assert "\nTOUCHED" not in f"\n{text}"


@pytest.mark.parametrize("record", [False, True])
async def test_library_code_that_shows_a_value_may_itself_be_traced(
    tool, bench, project, monkeypatch, record
):
    use_python(monkeypatch, "own")
    write(project, {"main.py": "import ipaddress\naddress = ipaddress.ip_address(1)\nprint(str(address))"})
    text = (
        await tool("run", command="python3 main.py", trace=["ipaddress._BaseAddress.__str__"], record=record)
    ).text
    assert [event.vals for event in bench.probes.read().events] == [
        {"self": "IPv4Address('0.0.0.1')"},
        {"return": "0.0.0.1"},
    ]
    assert not record or "2 calls in 1 process" in text


async def test_a_module_named_like_a_standard_one_is_not_trusted(tool, project, monkeypatch):
    use_python(monkeypatch, "own")
    own = "class Fraction:\n    def __repr__(self):\n        print('TOUCHED')"
    write(project, {"fractions.py": own, "main.py": "import fractions\nhalf = fractions.Fraction()"})
    assert "TOUCHED" not in (await tool("run", command="python3 main.py", record=True)).text
