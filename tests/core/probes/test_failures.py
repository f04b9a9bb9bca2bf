import pytest

from tests.core.probes.test_reading import emit, wire


def run(bench, failing, code, command="app"):
    lines = [wire("crash", {"test": name}, level="error", loc=f"a.py:{code}") for name in failing]
    bench.probes.failures.note_ending(command, None, emit(bench, *lines), code)


@pytest.mark.parametrize(
    ("failing", "code", "command", "mended"),
    [
        ("", 0, "app", "ab"),
        ("b", 0, "app", "a"),
        ("b", 2, "app", "a"),
        ("b", 130, "app", ""),
        ("c", 1, "app", ""),
        ("", 1, "app", ""),
        ("", 0, "other", ""),
    ],
)
async def test_a_later_run_mends_only_what_it_shows_to_be_gone(bench, failing, code, command, mended):
    run(bench, "ab", 1)
    run(bench, failing, code, command)
    first = bench.probes.read().events[:2]
    assert "".join(each.vals["test"] for each in first if bench.probes.failures.is_mended(each)) == mended
    assert bench.probes.open_failures == len(set("ab") - set(mended) | set(failing))


async def test_an_undone_clear_keeps_what_came_meanwhile(bench):
    probes = bench.probes
    emit(bench, wire("a"), wire("b"))
    probes.clear()
    probes.clear()
    emit(bench, wire("a"))
    assert probes.undo_clear() and not probes.undo_clear()
    assert [each.label for each in probes.read(since_seq=1).events] == ["b", "a"]
    assert (probes.labels["a"].count, probes.fell_out) == (2, 0)
