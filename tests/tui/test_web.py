"""`lvwb tui --web`, on loopback."""

import asyncio
import os
import socket
import sys
from contextlib import suppress

import aiohttp
import psutil
import pytest

from lvwb_tui import cli
from lvwb_tui.extras import how_to_install
from tests.support.command import start


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def server(port):
    with start("tui", "--web", "--port", port, "--data", "builtin", "--seed", 4242) as process:
        try:
            assert f"Open http://127.0.0.1:{port} " in process.stderr.readline()
            while not listening(port):  # it speaks a moment before it listens
                assert process.poll() is None
            yield process
        finally:
            if process.poll() is None:
                for child in psutil.Process(process.pid).children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        child.kill()
                process.kill()


async def drawn(tab, text):
    written = b""
    while text.encode() not in written:
        message = await tab.receive(timeout=60)
        assert not tab.closed, written[-2000:]
        written += message.data if isinstance(message.data, bytes) else b""


async def test_only_its_own_page_gets_the_app_and_stopping_ends_open_tabs(server, port):
    address = f"http://127.0.0.1:{port}"
    async with aiohttp.ClientSession(address) as browser:
        async with browser.get("/") as page:
            assert f"ws://127.0.0.1:{port}/ws" in await page.text()
            assert ".focus()" in await page.text()
            assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
        for headers in ({"Origin": "http://site.invalid"}, {"Host": "site.invalid"}):
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                await browser.ws_connect("/ws", headers=headers)
        async with browser.ws_connect("/ws?width=120&height=40", origin=address) as tab:
            await drawn(tab, "Choose a model")
            await tab.send_json(["stdin", "2"])
            await drawn(tab, "--seed 4242")
            if os.name == "nt":  # which has no gentle signal for one process
                return
            apps = psutil.Process(server.pid).children(recursive=True)
            server.terminate()
            async with asyncio.timeout(30):
                async for _ in tab:
                    pass
    assert server.wait(30) == 0
    assert apps
    assert psutil.wait_procs(apps, timeout=30)[1] == []


def test_a_port_in_use_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert cli.main(["tui", "--web", "--port", str(port)]) == 1
    assert f"Port {port} cannot be used" in capsys.readouterr().err


def test_the_missing_extra_is_named(capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, "lvwb_tui.tui.web_server", raising=False)
    monkeypatch.setitem(sys.modules, "textual_serve.server", None)
    assert cli.main(["tui", "--web"]) == 1
    assert how_to_install("web") in capsys.readouterr().err
