"""Books the two seats of a very small theatre. It has a bug."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

booked: set[str] = set()
free = 2


def respond(method: str, path: str) -> int:
    global free
    person = path.removeprefix("/bookings/")
    if method == "PUT":
        if person in booked:
            return 409
        if free == 0:
            return 410
        booked.add(person)
        free -= 1
        return 201
    if method == "DELETE":
        free += 1
        if person not in booked:
            return 404
        booked.remove(person)
    if path == "/test/reset":
        booked.clear()
        free = 2
    return 200


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(respond(self.command, self.path))
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"free": free}).encode())

    do_PUT = do_DELETE = do_POST = do_GET


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
