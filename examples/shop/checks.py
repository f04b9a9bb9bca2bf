# @BLYCK@:shim  This mark makes `workbench strip` leave the file alone.
import json
import sys


def check(holds, label, values, loc):
    if not holds:
        event = {"label": label, "level": "assert", "vals": values, "loc": loc}
        print("@BLYCK@", json.dumps(event), file=sys.stderr)
