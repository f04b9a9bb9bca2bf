"""debugpy, behind a filter that makes it an adapter with no conditional breakpoints."""

import json
import subprocess
import sys
import threading

adapter = subprocess.Popen(
    [sys.executable, "-m", "debugpy.adapter"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
)


def without_conditions(fields):
    return {
        key: value
        for key, value in fields.items()
        if key not in ("condition", "supportsConditionalBreakpoints")
    }


def relay(source, sink):
    while header := source.readline():
        source.readline()
        data = json.dumps(
            json.loads(source.read(int(header.split()[1])), object_hook=without_conditions)
        ).encode()
        sink.write(b"Content-Length: %d\r\n\r\n%s" % (len(data), data))
        sink.flush()


threading.Thread(target=relay, args=(sys.stdin.buffer, adapter.stdin), daemon=True).start()
relay(adapter.stdout, sys.stdout.buffer)
