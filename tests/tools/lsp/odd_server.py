"""A language server that misbehaves as its first argument says, and logs what it hears to its second."""

import json
import sys
import time

manner, log = sys.argv[1:]


def send(**message):
    data = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(
        b"Content-Length: %d\r\nContent-Type: application/json\r\n\r\n%s" % (len(data), data)
    )
    sys.stdout.flush()


def insertion(uri, text):
    top = {"line": 0, "character": 0}
    return {"changes": {uri: [{"range": {"start": top, "end": top}, "newText": text}]}}


def messages():
    while header := sys.stdin.buffer.readline():
        while sys.stdin.buffer.readline().strip():
            pass
        data = sys.stdin.buffer.read(int(header.split(b":")[1]))
        with open(log, "ab") as file:
            file.write(data + b"\n")
        yield json.loads(data)


if manner == "exits":
    sys.exit("no licence file")
while manner == "babbles":
    print("Welcome to the server!", flush=True)
if manner == "garbles":
    print("Content-Length: 5\r\n\r\nhello", flush=True)
if manner in ("mute", "garbles"):
    time.sleep(60)

for message in messages():
    method = message.get("method")
    if method == "initialize":
        sync = {"openClose": True, "change": 1, "save": {"includeText": True}}
        offers = {"textDocumentSync": sync, "executeCommandProvider": {"commands": ["sign"]}}
        send(id=message["id"], result={"capabilities": offers})
    elif method == "textDocument/codeAction":
        uri = message["params"]["textDocument"]["uri"]
        command = {"title": "Sign", "command": "sign", "arguments": [uri]}
        send(
            id=message["id"], result=[{"title": "Fix", "edit": insertion(uri, "fixed "), "command": command}]
        )
    elif method == "workspace/executeCommand":
        edit = insertion(message["params"]["arguments"][0], "signed ")
        send(id="asked", method="workspace/applyEdit", params={"edit": edit})
        send(id=message["id"], result=None)
    elif method == "initialized":
        send(id="unknown", method="$/unknown")
        send(id="unasked", method="workspace/applyEdit", params={"edit": {}})
    elif method in ("textDocument/didOpen", "textDocument/didChange") and manner == "polite":
        document = message["params"]["textDocument"]
        report = {"uri": document["uri"], "version": document["version"], "diagnostics": []}
        send(method="textDocument/publishDiagnostics", params=report)
    elif method and "id" in message and manner != "hangs":
        send(id=message["id"], result=7 if manner == "strays" else None)
