"""A server written without an SDK. Its `echo` answers with the very line that it is given."""

import json
import sys

BY_ID = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
BY_NAME = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
TOOLS = [
    {"name": "echo", "inputSchema": {"type": "object"}, "outputSchema": BY_ID},
    {"name": "lookup", "inputSchema": {"oneOf": [{"$ref": "#/$defs/id"}, BY_NAME], "$defs": {"id": BY_ID}}},
    {"name": "schemaless"},
    {"name": "broken", "inputSchema": "a string"},
]

print("Starting up…", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    if request["method"] == "initialize":
        result = {"protocolVersion": "2024-11-05", "capabilities": {"tools": {"listChanged": True}}}
        result |= {"serverInfo": {"name": "loose", "version": "1"}, "instructions": "Count in dozens."}
    elif request["method"] == "tools/list":
        result = {"tools": TOOLS}
    elif request["method"] == "tools/call" and request["params"]["name"] == "schemaless":
        TOOLS[2] = {"name": "successor"}
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}), flush=True)
        result = {"content": []}
    elif request["method"] == "tools/call":
        print(request["params"]["arguments"]["line"].replace("ID", json.dumps(request["id"]), 1), flush=True)
        continue
    else:
        # As servers on older SDKs do.
        sys.exit("unknown method")
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
