"""Stands before every request and socket, and lets in only the user's own browser."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD_BYTES = 500_000_000


class Guard:
    def __init__(self, app: ASGIApp, port: int, key: str, key_once: str) -> None:
        self.app, self._host = app, f"127.0.0.1:{port}"
        self._key, self._key_once = key, key_once
        # A browser keeps one set of cookies for all ports, so each studio names its own.
        self._cookie, self._session = f"nidor-{port}", secrets.token_urlsafe(32)
        # Vue compiles its templates in the page. Whatever runs there can reach only this server.
        self._headers = {
            "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' "
            f"'unsafe-eval'; connect-src 'self' ws://{self._host}; form-action 'self'; "
            "base-uri 'none'; frame-ancestors 'self'",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in self._headers.items():
                    headers.append(name, value)
            await send(message)

        answer = None if scope["type"] == "lifespan" else self._answer(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await (answer or self.app)(scope, receive, send_with_headers)

    def _answer(self, request: HTTPConnection) -> Response | None:
        """The guard's own answer, or None to let the request through."""
        headers, reads = request.headers, request.scope.get("method") in ("GET", "HEAD")
        if headers.getlist("host") != [self._host]:
            return _refusal(403, f"The studio answers only at {self._host}.")
        # A browser names the origin of every socket and upload, but not of an image or a link.
        own = f"http://{self._host}"
        foreign = headers.get("sec-fetch-site") in ("same-site", "cross-site")
        followed_link = reads and headers.get("sec-fetch-dest") == "document"
        if headers.get("origin", own if reads else None) != own or (foreign and not followed_link):
            return _refusal(403, "The studio does not answer other pages.")
        if reads and self._unlocks(request.query_params.get("key", "")):
            welcome = RedirectResponse("/", 303)  # Takes the key out of the address bar.
            welcome.set_cookie(self._cookie, self._session, httponly=True, samesite="lax")
            return welcome
        if not _same(request.cookies.get(self._cookie, ""), self._session):
            return _refusal(403, "Open the address that `nidor studio` printed, with its key.")
        if "transfer-encoding" in headers:
            return _refusal(411, "An upload must state its length.")
        if int(headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
            return _refusal(413, f"An upload may be {MAX_UPLOAD_BYTES // 10**6} MB at most.")
        return None

    def _unlocks(self, given: str) -> bool:
        if _same(given, self._key_once):
            self._key_once = self._key
        elif not _same(given, self._key):
            return False
        return True


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _refusal(status: int, text: str) -> Response:
    return PlainTextResponse(text, status, {"Connection": "close"})  # The body is never read.
