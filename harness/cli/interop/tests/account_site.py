"""A small site on which an address is saved, and that can fail in chosen ways."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlparse

from common.servers import HOST, local_url

# `#a` fills the top left quarter of the page, and `#b` the top right.
HEAD = """<!doctype html><link rel=icon href=data:,><style>body { margin-top: 60vh }
#a, #b { position: fixed; top: 0; left: 0; width: 50%; height: 50% } #b { left: 50% }
</style>"""


@dataclass
class AccountSite:
    url: str = ""
    # By path. A number is a status, and what begins with `/` is a redirect.
    pages: dict[str, str | int] = field(default_factory=dict)
    # What a POST is answered with.
    saved: str | int = "<p class=toast>Address saved"
    posts: list[str] = field(default_factory=list)
    credentials: list[str] = field(default_factory=list)


@contextmanager
def account_site() -> Iterator[AccountSite]:
    site = AccountSite()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            for name in ["cookie", "authorization"]:
                site.credentials.append(self.headers.get(name, ""))
            if self.path == "/api/posts":
                self.answer(str(site.posts))
            else:
                self.answer(site.pages.get(urlparse(self.path).path, 404))

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            site.posts.append(f"{self.path} {body.decode()}")
            self.answer(site.saved)

        def answer(self, page: str | int) -> None:
            if isinstance(page, int):
                self.send_response(page)
            elif page.startswith("/"):
                self.send_response(302)
                self.send_header("location", page)
            else:
                self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()
            self.wfile.write(f"{HEAD}{page}".encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        site.url = local_url(server.server_port)
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield site
        server.shutdown()
