"""`lvwb tui --web`, on loopback."""

import socket
import sys

import aiohttp
import psutil
import pytest

from lvwb_tui import cli
from tests.support.command import start


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with start("tui", "--web", "--port", port, "--data", "builtin", "--seed", 4242) as server:
        try:
            assert f"Open http://127.0.0.1:{port} " in server.stderr.readline()
            while not listening(port):  # it speaks a moment before it listens
                assert server.poll() is None
            yield f"http://127.0.0.1:{port}"
        finally:
            family = psutil.Process(server.pid).children(recursive=True)
            server.terminate()
            for process in psutil.wait_procs(family, timeout=10)[1]:
                process.kill()


async def drawn(tab, text):
    written = b""
    while text.encode() not in written:
        message = await tab.receive(timeout=60)
        assert not tab.closed, written[-2000:]
        written += message.data if isinstance(message.data, bytes) else b""


async def test_a_tab_gets_the_app_with_its_flags_and_other_sites_are_refused(address):
    async with aiohttp.ClientSession(address) as browser:
        async with browser.get("/") as page:
            assert f"{address.replace('http', 'ws')}/ws" in await page.text()
            assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
        async with browser.ws_connect("/ws?width=120&height=40", origin=address) as tab:
            await drawn(tab, "Choose a model")
            await tab.send_json(["stdin", "2"])
            await drawn(tab, "--seed 4242")
        for headers in ({"Origin": "http://site.invalid"}, {"Host": "site.invalid"}):
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                await browser.ws_connect("/ws", headers=headers)


def test_a_port_in_use_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert cli.main(["tui", "--web", "--port", str(port)]) == 1
    assert f"Port {port} cannot be used" in capsys.readouterr().err


def test_the_missing_extra_is_named(capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, "lvwb_tui.tui.web_server", raising=False)
    monkeypatch.setitem(sys.modules, "textual_serve.server", None)
    assert cli.main(["tui", "--web"]) == 1
    assert 'pip install ".[web]"' in capsys.readouterr().err
