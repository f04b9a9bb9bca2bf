"""Python imports this as it starts. It starts the watcher, then the `sitecustomize` that it displaced.

Any version may find it on PYTHONPATH, so it uses only syntax that Python 2 accepts.
"""

import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
_folder = os.environ.get("WORKBENCH_WATCH", "")

if os.path.isdir(_folder):
    try:
        if sys.hexversion < 0x03090000:
            raise RuntimeError("it needs Python 3.9 or later, and this is " + sys.version.split()[0])
        __import__("_workbench_watcher.start").start.start()
    except Exception as _error:
        _cause = "the watcher did not start in " + sys.executable + ": " + str(_error)
        _message = {"is": "escaped", "language": "python", "pid": os.getpid(), "cause": _cause}
        with open(os.path.join(_folder, "reports"), "a") as _reports:
            _reports.write(__import__("json").dumps(_message) + "\n")

sys.path[:] = [_entry for _entry in sys.path if os.path.abspath(_entry) != _here]
_ours = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as _error:
    if "sitecustomize" not in str(_error):
        raise
finally:
    sys.modules.setdefault("sitecustomize", _ours)
