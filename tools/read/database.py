"""A SQLite database's tables, schema, rows and queries."""

import re
import sqlite3
from contextlib import closing

from workbench.core.errors import WorkbenchError
from workbench.core.outputs import clip
from workbench.core.plaintext import count, encodable
from workbench.core.reading import selectors
from workbench.core.reading.page import PAGE_CHARACTERS, Page, markdown_table, table_row
from workbench.core.views import TableView
from workbench.tools.read.content import Content
from workbench.tools.read.database_guard import connect, refusal, time_limit

SAMPLE_ROWS = 5
FILTER_ROWS = 50
MAX_ROWS = 500
CELL_CHARACTERS = 500
_COUNT_SECONDS = 1.0

_KEYS = "where|order|limit|offset"
_USAGE = "Use :TABLE, :TABLE?where=total>40&order=id desc&limit=5&offset=10, or ?q=SELECT …"


def read(content: Content) -> Page:
    name, suffix = content.name, content.suffix
    try:
        with closing(connect(content)) as database:
            if suffix.startswith("?q="):
                return _rows(database, suffix[3:], MAX_ROWS, "add LIMIT and OFFSET {shown} to the query")
            listing = "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name"
            tables = dict(database.execute(listing).fetchall())
            if not suffix:
                return _overview(database, tables, name)
            known = {table.lower(): table for table in tables}
            found = selectors.split(suffix[1:], lambda start: start.lower() in known)
            if not found or suffix[0] != ":":
                names = ", ".join(tables)[:2000]
                raise WorkbenchError(f"{name} has no table {suffix[1:80]!r}. It has: {names}. {_USAGE}")
            table = known[found[0].lower()]
            return _filtered(database, table, found[1]) if found[1] else _described(database, table, name)
    except sqlite3.Error as error:
        raise refusal(error, name) from None


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _overview(database: sqlite3.Connection, tables: dict[str, str], name: str) -> Page:
    rows = []
    with time_limit(database, _COUNT_SECONDS):
        for table, kind in tables.items():
            size = (
                "view"
                if kind == "view"
                else _first_column(database, f"SELECT count(*) FROM {_quoted(table)}")
            )
            rows.append((table, size))
    described = [
        (table, size, _first_column(database, "SELECT name FROM pragma_table_info(?)", table))
        for table, size in rows
    ]
    if not described:
        return Page(f"{name} is a SQLite database with no tables.", "0 tables")
    header = ("table", "rows", "columns")
    text = clip(markdown_table([header, *described]), PAGE_CHARACTERS)
    hint = f"[Read {name}:TABLE for a schema and sample rows, or {name}?q=SELECT …]"
    return Page(
        f"{text}\n{hint}", count(len(rows), "table"), (TableView(header, tuple(described[:MAX_ROWS])),)
    )


def _first_column(database: sqlite3.Connection, query: str, *values: str) -> str:
    """A query's first column as text. A slow or unreadable table does not fail the whole listing."""
    try:
        return ", ".join(str(row[0]) for row in database.execute(query, values))
    except sqlite3.OperationalError:
        return "?"


def _described(database: sqlite3.Connection, table: str, name: str) -> Page:
    statements = database.execute(
        "SELECT sql FROM sqlite_master WHERE tbl_name = ? AND sql NOT NULL", [table]
    )
    schema = clip("\n".join(f"{sql};" for (sql,) in statements), PAGE_CHARACTERS // 4)
    rest = f"read {name}:{table}?limit={FILTER_ROWS}&offset="
    page = _rows(database, f"SELECT * FROM {_quoted(table)}", SAMPLE_ROWS, rest + "{shown}", used=len(schema))
    return Page(f"```sql\n{schema}\n```\n{page.text}", page.summary, page.views)


def _filtered(database: sqlite3.Connection, table: str, suffix: str) -> Page:
    # Not a URL: `&`, `%` and `+` mean in a condition what they mean in SQL.
    parts = re.split(rf"(?:^\?|&)({_KEYS})=", suffix)
    given = dict(zip(parts[1::2], parts[2::2], strict=True))
    numbers = [given.get("limit", str(FILTER_ROWS)), given.get("offset", "0")]
    if parts[0] or not all(re.fullmatch("[0-9]{1,15}", number) for number in numbers):
        raise WorkbenchError(f"{suffix[:80]!r} is not a filter. {_USAGE}")
    limit, offset = min(int(numbers[0]), MAX_ROWS), int(numbers[1])
    query = f"SELECT * FROM {_quoted(table)}"
    query += f" WHERE ({given['where']}\n)" if given.get("where") else ""
    query += f" ORDER BY {given['order']}\n" if given.get("order") else ""
    return _rows(database, f"{query} LIMIT {limit + 1} OFFSET {offset}", limit, "use offset={shown}", offset)


def _rows(
    database: sqlite3.Connection, query: str, limit: int, onward: str, offset: int = 0, used: int = 0
) -> Page:
    cursor = database.execute(query)
    if cursor.description is None:
        raise WorkbenchError(f"That statement gives no rows, and read changes nothing. {_USAGE}")
    header = tuple(column[0] for column in cursor.description)
    # A value that is asked for alone is shown whole.
    width = PAGE_CHARACTERS if len(header) == 1 else CELL_CHARACTERS
    rows: list[tuple[str, ...]] = []
    notes = []
    used += 2 * len(table_row(header))
    for found in cursor:
        row = tuple(_cell(value, width) for value in found)
        used += len(table_row(row)) + 1
        if len(rows) >= limit or (rows and used > PAGE_CHARACTERS):
            notes = [f"[There are more rows: {onward.replace('{shown}', str(offset + len(rows)))}]"]
            break
        rows.append(row)
    text = "\n".join([clip(markdown_table([header, *rows])), *(notes or [f"[{count(len(rows), 'row')}]"])])
    return Page(text, count(len(rows), "row"), (TableView(header, tuple(rows)),))


def _cell(value: object, width: int) -> str:
    if isinstance(value, bytes):
        return f"x'{value.hex()}'" if len(value) <= 32 else f"(blob of {len(value):,} bytes)"
    text = "NULL" if value is None else encodable(str(value))
    if len(text) > width:
        return f"{text[:width]}… [{len(text):,} characters; select it alone, or with substr()]"
    return text
