import random

import pytest

from workbench.core.workspace.alignment import differences


@pytest.mark.parametrize("seed", range(5))
def test_scattered_changes_in_a_long_file_are_found_and_little_else(seed):
    chance = random.Random(seed)
    old = [f"line {number}" if number % 3 else "}" for number in range(5000)]
    new = list(old)
    for edit in range(50):
        at = chance.randrange(len(new))
        new[at : at + chance.randrange(3)] = [f"new {edit}"] * chance.randrange(3)
    found, rebuilt = differences(old, new), list(old)
    for start, stop, new_start, new_stop in reversed(found):
        rebuilt[start:stop] = new[new_start:new_stop]
    assert rebuilt == new
    assert sum(each.stop - each.start for each in found) <= 100
