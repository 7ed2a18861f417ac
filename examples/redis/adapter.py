"""Turns statewalk's JSON lines into Redis commands: adapter.py PORT."""

import json
import socket
import sys

connection = socket.create_connection(("127.0.0.1", int(sys.argv[1]))).makefile("rwb")


def command(*words: object) -> dict[str, str | int | None]:
    """Send one command, and give its reply as {"value": ...} or {"error": ...}."""
    parts = [str(word).encode() for word in words]
    connection.write(b"*%d\r\n" % len(parts))
    connection.writelines(b"$%d\r\n%s\r\n" % (len(part), part) for part in parts)
    connection.flush()
    line = connection.readline().decode().rstrip()
    match line[0], line[1:]:
        case "-", error:
            return {"error": error}
        case ":", number:
            return {"value": int(number)}
        case "$", "-1":
            return {"value": None}
        case "$", length:
            return {"value": connection.read(int(length) + 2)[:-2].decode()}
    return {"value": line[1:]}


for text in sys.stdin:
    step = json.loads(text)
    if step.get("reset"):
        reply = command("FLUSHDB")
        print(json.dumps(reply if "error" in reply else {}), flush=True)
    else:
        # Each operation has its command's name, a key, and at most one more argument.
        key = step["request"].pop("key")
        reply = command(step["operation"], key, *step["request"].values())
        print(json.dumps({"response": reply}), flush=True)
