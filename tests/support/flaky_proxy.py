"""A loopback proxy in front of a test's S3 server, which spoils the requests that it is told to."""

import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class FlakyProxy(ThreadingHTTPServer):
    """Each of `habits` sees every request, and may change its headers or return (status, S3 error code)."""

    def __init__(self, upstream, *habits):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = urlsplit(upstream).netloc
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.requests = []  # (method, path, headers)
        self.faults = []
        self.habits = habits

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def spoil(self, fault, times=1, when=""):
        """Spoil the next requests whose first line contains `when`.

        `fault` is "hang up" (never passed on), "lose answer" (carried out), "cut body", or (status, S3 error code).
        """
        self.faults += [(when, fault)] * times

    def take_fault(self, request_line):
        for planned in self.faults:
            if planned[0] in request_line:
                self.faults.remove(planned)
                return planned[1]
        return None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def relay(self):
        self.close_connection = True
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, self.headers))
        refusals = (habit(self, body) for habit in self.server.habits)
        fault = self.server.take_fault(self.requestline) or next(filter(None, refusals), None)
        if isinstance(fault, tuple):
            # AWS quotes the access key in some of its errors.
            error = f"<Error><Code>{fault[1]}</Code><Message>{self.headers['Authorization']}</Message></Error>"
            self.answer(fault[0], [("Content-Length", len(error))], error.encode())
        elif fault != "hang up":
            status, headers, content = self.forward(body)
            if fault != "lose answer":
                self.answer(status, headers, content[: len(content) // 2] if fault == "cut body" else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def forward(self, body):
        connection = HTTPConnection(self.server.upstream, timeout=30)
        try:
            connection.request(self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Expect"})
            response = connection.getresponse()
            headers = [(k, v) for k, v in response.getheaders() if k not in ("Transfer-Encoding", "Connection")]
            return response.status, headers, response.read()
        finally:
            connection.close()

    def answer(self, status, headers, content):
        self.send_response_only(status)
        for name, value in [*headers, ("Connection", "close")]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
