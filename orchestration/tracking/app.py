"""MLflow's web application, without its assistant, and for `eda ui` behind a token."""

import secrets
from pathlib import Path
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from orchestration import offline  # noqa: F401

# It runs shell commands for any client on loopback, and so for every user of a login node.
_ASSISTANT = "/mlflow/assistant"
# On a first visit its panel would cover a third of the table, and a run would open in GenAI mode.
_FIRST_VISIT = """<script>
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] = true
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"'
</script>"""
_REFUSAL = "Open the link that `eda ui` has printed, with its token."


def create() -> ASGIApp:
    """The entry point for `mlflow server --app-name edalab`."""
    from mlflow.server import app as flask_app
    from mlflow.server.fastapi_app import create_fastapi_app

    inner = create_fastapi_app()
    index = Path(str(flask_app.static_folder), "index.html").read_text()
    front_page = HTMLResponse(index.replace("<head>", f"<head>{_FIRST_VISIT}", 1))

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if _ASSISTANT in scope.get("path", ""):
            return await PlainTextResponse("The assistant is closed.", 404)(scope, receive, send)
        if scope.get("path") == "/":
            return await front_page(scope, receive, send)
        if scope["type"] == "http" and _is_report(HTTPConnection(scope)):
            send = _with_headers(send, _SHOWN, only=200)
        await inner(scope, receive, send)

    return app


# MLflow would send it as a download. It is shown with no scripts and no rights of this site.
_SHOWN = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Disposition": "inline",
    "Content-Security-Policy": "sandbox allow-downloads",
}


def _is_report(request: HTTPConnection) -> bool:
    is_file = request.scope["path"].endswith("/get-artifact")
    return is_file and request.query_params.get("path") == "report.html"


def _with_headers(send: Send, headers: dict[str, str], only: int | None = None) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start" and only in (None, message["status"]):
            MutableHeaders(scope=message).update(headers)
        await send(message)

    return sending


def guarded(inner: ASGIApp, token: str) -> ASGIApp:
    """The token comes in the link, which sets a cookie, or as a client's bearer token."""

    def is_token(given: Any) -> bool:
        return secrets.compare_digest(str(given).encode(errors="replace"), token.encode())

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        # Browsers keep cookies by host alone, and two servers may be open.
        cookie = f"eda-ui-{scope['server'][1]}"
        # A page from another port is the same site to them, and would send the cookie.
        origin, host = request.headers.get("origin"), request.headers.get("host")
        is_own_page = origin is None or origin.partition("://")[2] == host
        if is_token(request.query_params.get("token")):
            kept = {"Set-Cookie": f"{cookie}={token}; Path=/; HttpOnly; SameSite=Strict"}
            return await inner(scope, receive, _with_headers(send, kept))
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if is_token(bearer) or (is_own_page and is_token(request.cookies.get(cookie))):
            return await inner(scope, receive, send)
        await PlainTextResponse(_REFUSAL, 403)(scope, receive, send)

    return app
