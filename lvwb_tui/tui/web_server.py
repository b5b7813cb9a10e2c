"""textual-serve's server, closed to other web sites."""

import asyncio
import sys

from aiohttp import web
from aiohttp.typedefs import Handler
from textual_serve.server import Server

# The stock page would fetch a font from the internet.
_POLICY = "style-src 'self' 'unsafe-inline'; font-src 'self' data:; frame-ancestors 'none'"
# It would also ignore the keyboard until it is clicked.
_TAKE_FOCUS = """<script>
new MutationObserver(() => document.querySelector(".-first-byte textarea")?.focus())
  .observe(document.body, {attributeFilter: ["class"]});
</script></body>"""


class LoopbackServer(Server):
    def __init__(self, command: str, first_command: str, host: str, port: int) -> None:
        """Create the server. Only the first tab runs `first_command`; a reload starts no run."""
        super().__init__(first_command, host=host, port=port, title="lvwb")
        self._later_command = command
        suffix = "" if port == 80 else f":{port}"
        self._hosts = {f"{name}{suffix}" for name in (host, "localhost")}
        self._tabs = 0
        self._open_tabs: set[asyncio.Task[web.WebSocketResponse]] = set()

    async def on_startup(self, app: web.Application) -> None:
        print(f"Open {self.public_url} in a browser. Ctrl-C stops.", file=sys.stderr, flush=True)

    async def handle_websocket(self, request: web.Request) -> web.WebSocketResponse:
        self._tabs += 1
        if self._tabs > 1:
            self.command = self._later_command
        tab = asyncio.create_task(super().handle_websocket(request))
        self._open_tabs.add(tab)
        tab.add_done_callback(self._open_tabs.discard)
        return await tab

    async def on_shutdown(self, app: web.Application) -> None:
        """End each tab's app, since aiohttp would wait minutes for the tabs to close."""
        for tab in self._open_tabs:
            tab.cancel()

    def initialize_logging(self) -> None:
        """Skip the logging set-up, which would print a line for every request."""

    async def _make_app(self) -> web.Application:
        @web.middleware
        async def own_pages_only(request: web.Request, handler: Handler) -> web.StreamResponse:
            """Refuse other sites: any page may open a loopback socket, and the app reads files."""
            origin = request.headers.get("Origin", self.public_url).removeprefix("http://")
            if request.host not in self._hosts or origin not in self._hosts:
                raise web.HTTPForbidden(text=f"Open lvwb at {self.public_url}")
            response = await handler(request)
            if request.path == "/" and isinstance(response, web.Response) and response.text:
                response.text = response.text.replace("</body>", _TAKE_FOCUS)
            if not response.prepared:
                response.headers["Content-Security-Policy"] = _POLICY
            return response

        app = await super()._make_app()
        app.middlewares.append(own_pages_only)
        return app
