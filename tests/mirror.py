"""Usage: mirror.py PORT [archive]

A proxy on loopback that makes Debian's mirrors look as they do after a release's support has ended: the security
index is there, and its packages are not. With `archive`, they are under /debian-archive. It also runs on Bullseye.
"""

import sys
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

UPSTREAM = urllib.request.build_opener()


class Mirror(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        archived = "/debian-archive/" in self.path
        if not self.server.has_archive if archived else "-security/pool/" in self.path:
            self.send_error(404)
            return
        try:
            with UPSTREAM.open(self.path.replace("/debian-archive/", "/"), timeout=120) as answer:
                content = answer.read()
        except urllib.error.HTTPError as error:
            self.send_error(error.code)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        self.server.asked.append(self.path)


def server(port=0, has_archive=False):
    made = ThreadingHTTPServer(("127.0.0.1", port), Mirror)
    made.has_archive, made.asked = has_archive, []
    return made


if __name__ == "__main__":
    server(int(sys.argv[1]), "archive" in sys.argv).serve_forever()
