from workbench.core.probes import buffer


async def test_large_values_leave_every_place_that_holds_events(bench, monkeypatch):
    monkeypatch.setattr(buffer, "RING_BYTES", 50_000)
    probes = bench.probes
    for number in range(40):
        probes.add(
            f"label {number % 4}", {"v": "x" * 10_000}, level="error", source="debugger", session_id="a"
        )
    tallied = [event for tally in probes.labels.values() for event in tally.recent]
    for held in (probes.read(level="error").events, tallied):
        assert len(held) == 40 and sorted(event.seq for event in held if "v" in event.vals) == [
            37,
            38,
            39,
            40,
        ]
