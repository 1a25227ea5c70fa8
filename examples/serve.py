"""Serve a model on this computer only: serve.py [MODEL [PORT]]

curl --data '["I am not happy", "很好吃"]' http://127.0.0.1:8000
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from maxent_nlp import MaxentError, load

MAX_BYTES = 1_000_000


def server_for(path, port):
    model = load(path).warm_up()

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_POST(self):
            length = self.headers.get("Content-Length", "")
            if not length.isdecimal() or int(length) > MAX_BYTES:
                return self.reply(413, {"error": f"Send a Content-Length of at most {MAX_BYTES:,} bytes."})
            try:
                texts = json.loads(self.rfile.read(int(length)))
                if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
                    raise ValueError("Send a JSON list of texts.")
                answers = model.answer(texts)
            except (ValueError, RecursionError, MaxentError) as error:
                return self.reply(400, {"error": str(error)})
            self.reply(200, [{"label": a.label, "probability": a.probability, "status": a.status} for a in answers])

        def reply(self, status, content):
            body = json.dumps(content).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    server = server_for(sys.argv[1] if sys.argv[1:] else "sentiment", int(sys.argv[2]) if sys.argv[2:] else 8000)
    print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
