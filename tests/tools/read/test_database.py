import sqlite3
from contextlib import closing

import pytest

from workbench.core.errors import WorkbenchError
from workbench.tools.read import database_guard
from workbench.tools.read.content import read_file


@pytest.fixture(autouse=True)
def database(project):
    with closing(sqlite3.connect(project / "a.db", isolation_level=None)) as database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, total REAL, note TEXT)")
        database.executemany("INSERT INTO orders VALUES (?, ?, '50%')", [(n, n * 10) for n in range(1, 21)])
        yield database


def snapshot(project):
    return {path.name: path.read_bytes() for path in project.iterdir()}


async def test_tables_schema_filter_and_query(read):
    assert "| orders | 20 | id, total, note |" in await read("a.db")
    assert "CREATE TABLE orders" in await read("a.db:orders")
    filtered = await read("a.db:orders?where=total>40 and note like '50%'&limit=2")
    assert filtered.endswith("| 5 | 50.0 | 50% |\n| 6 | 60.0 | 50% |\n[There are more rows: use offset=2]")
    assert "| 2101.0 |" in await read("a.db?q=SELECT sum(total)+1 FROM orders")


async def test_no_statement_writes_anything(refusal, project):
    before = snapshot(project)
    for statement in (
        "DELETE FROM orders",
        "WITH x AS (SELECT 1) UPDATE orders SET total = 0 RETURNING id",
        "DROP TABLE orders",
        "CREATE TEMP TABLE t (a)",
        f"ATTACH '{project}/new.db' AS other",
        f"VACUUM INTO '{project}/copy.db'",
        "VACUUM",
        "PRAGMA journal_mode = WAL",
        "PRAGMA user_version = 7",
        "PRAGMA query_only = OFF",
        "SELECT 1; DELETE FROM orders",
    ):
        await refusal(f"a.db?q={statement}")
    await refusal("a.db:orders?where=1); DELETE FROM orders; --")
    assert snapshot(project) == before


async def test_a_runaway_query_is_stopped(read, project, monkeypatch):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT"
    assert "There are more rows" in await read(f"a.db?q={endless} i FROM n")
    # A worker process would not see the shorter limit.
    monkeypatch.setattr(database_guard, "QUERY_SECONDS", 0.1)
    with pytest.raises(WorkbenchError, match=r"stopped after 0\.1 s"):
        read_file(project / "a.db", "a.db", f"?q={endless} count(*) FROM n")


async def test_a_database_in_wal_mode_reads_correctly_open_or_closed(read, database, project):
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("DELETE FROM orders WHERE id > 3")
    database.execute("BEGIN")
    database.execute("DELETE FROM orders")
    assert "| orders | 3 |" in await read("a.db")
    database.close()
    before = snapshot(project)
    assert "| orders | 3 |" in await read("a.db")
    assert snapshot(project) == before


async def test_faults_are_named(refusal, project):
    assert "It has: orders" in await refusal("a.db:order")
    assert "no such column: price" in await refusal("a.db:orders?where=price>1")
    (project / "b.db").write_bytes((project / "a.db").read_bytes()[:100] + b"x" * 5000)
    assert "damaged SQLite database" in await refusal("b.db")
