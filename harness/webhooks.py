"""A webhook receiver on loopback. It never completes a response to /hang*, /trickle* or /incomplete-body."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        status = receiver.statuses.get(self.path, 204)
        receiver.requests.append((self.path, dict(self.headers), body))
        if self.path.startswith("/hang"):
            receiver.stopping.wait()
        elif self.path.startswith("/trickle"):
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\nPadding: ")
                while not receiver.stopping.wait(0.2):
                    self.wfile.write(b".")
        else:
            self.send_response(status)
            self.send_header("Location", "/redirected")
            if receiver.retry_after:
                self.send_header("Retry-After", receiver.retry_after)
            self.end_headers()
            if self.path == "/incomplete-body":
                receiver.stopping.wait()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        """The path, headers and body of each request."""
        self.statuses = {}
        """The response's status by path, if it is not 204."""
        self.retry_after = None
        self.stopping = threading.Event()


@contextmanager
def run_receiver():
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.stopping.set()
            receiver.shutdown()
