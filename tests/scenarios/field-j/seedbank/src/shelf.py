"""Holds one shard of the seed counts."""

import hmac
import os
import signal
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SIGNATURE = hmac.new(os.environ["SIGNING_KEY"].encode(), b"/count", "sha256").hexdigest()
SCRATCH = Path("/scratch")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if not hmac.compare_digest(self.headers.get("X-Signature", ""), SIGNATURE):
            self.send_error(403, "signature mismatch")
            return
        try:
            with (SCRATCH / "withdrawals.log").open("a") as journal:
                journal.write("count\n" * 700)
            (SCRATCH / "withdrawals.log").unlink(missing_ok=True)
        except OSError as error:
            self.log_error("cannot write the journal in %s: %s", SCRATCH, error)
            self.send_error(500)
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"412")


signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
print("serving on port 7000", flush=True)
ThreadingHTTPServer(("", 7000), Handler).serve_forever()
