"""A key goes to the server that was named, and nowhere else."""

from urllib.parse import quote

import pytest

from lvwb_tui import Run, RunFinished
from lvwb_tui.engines.base import Streamed
from lvwb_tui.errors import LvwbError
from lvwb_tui.models.address import parse_address, with_key, without_key
from tests.engine.driving import answer, events_of, generate
from tests.support.fake_server import Raw, Says, events, first_then, on_work
from tests.support.scripted import smoke_plan

KEY = "sk-Hush/hush+0123456789"


@pytest.fixture(autouse=True)
def key(serve, monkeypatch):
    monkeypatch.setenv("LVWB_API_KEY", f" {KEY}\n")


def test_an_echoed_key_reaches_no_file_and_no_event(serve, home, caplog):
    escaped = KEY.replace("/", "\\/").replace("s", "\\u0073")
    prompt_lookup = [
        Raw(400, {"error": {"message": f"Bad key {KEY}"}}),
        Raw(400, f'{{"detail": "{escaped}"}}'.encode()),
        Raw(400, f"{'x' * 285} {KEY}".encode()),  # where a message is cut short
        Raw(500, b"", {f"Bad header {KEY}": 1}),
        events({"error": f"Bearer {KEY}"}),
        Says(f"Your key is {KEY}.", {"reasoning": KEY}, top={KEY: 0.5, "A": 0.2}),
    ]
    caplog.set_level("INFO")
    server = serve(first_then(*prompt_lookup[:-1], *prompt_lookup[-1:] * 9))
    run = list(Run(smoke_plan(server.url, configs=("generated",), limit=4, parallel=1)))
    assert isinstance(run[-1], RunFinished)
    assert {seen.headers["Authorization"] for seen in server.seen} == {f"Bearer {KEY}"}
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"Bad key [key]" in stored
    assert b"Your key is [key]." in stored
    assert "Hush" not in repr(run) + caplog.text + stored.decode(errors="replace")


def behind(serve, prefix):
    """A server whose routes all lie under this prefix."""

    def strip(seen):
        if not seen.path.startswith(prefix):
            return Raw(403)
        seen.path = seen.path.removeprefix(prefix)
        return None

    return serve(strip)


@pytest.mark.parametrize("spelled", [KEY, quote(KEY, safe="")])
def test_a_key_in_the_path_is_sent_but_not_recorded(serve, connect, monkeypatch, spelled):
    address = f"{behind(serve, f'/gate/{spelled}').url}/gate/{spelled}/v1"
    engine = connect(address)
    assert answer(engine, [generate("hi")])[0].text == "Answer: A"
    assert "Hush" not in repr((engine.record, engine.settings(), engine.info))
    assert connect(engine.record.input).info.identity == engine.info.identity
    monkeypatch.delenv("LVWB_API_KEY")
    assert connect(address).info.identity == engine.info.identity  # as before keys were hidden
    with pytest.raises(LvwbError, match=r"holds a key.*LVWB_API_KEY"):
        connect(engine.record.input)


def test_a_key_in_the_path_reaches_no_file_and_no_output(serve, home, lvwb):
    address = f"{behind(serve, f'/{KEY}').url}/{KEY}/v1"
    *_, ending = Run(smoke_plan(address, limit=1))
    assert isinstance(ending, RunFinished)
    flags = ("--data", "builtin", "--profile", "smoke", "--track", "answer", "--json")
    printed = [lvwb("run", address, *flags), lvwb("race", address, serve().url, *flags)]
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"/[key]/v1" in stored
    assert "Hush" not in repr(printed) + stored.decode(errors="replace")


@pytest.mark.parametrize(
    ("secret", "given", "stored"),
    [
        ("v1hushhush", "http://a.test/x-v1hushhush", "http://a.test/x-[key]"),
        ("hush", "a.test:1/hush/hushed/v1", "a.test:1/[key]/hushed/v1"),
        ("key", "http://a.test/key/v1", "http://a.test/[key]/v1"),
        ("1", "http://127.0.0.1:1/v1", "http://127.0.0.1:1/v1"),
        ("hushhush", "models/hushhush/m.gguf", "models/hushhush/m.gguf"),
    ],
)
def test_hiding_a_key_changes_only_what_is_shown(monkeypatch, secret, given, stored):
    monkeypatch.delenv("LVWB_API_KEY")
    plain = parse_address(given)
    monkeypatch.setenv("LVWB_API_KEY", secret)
    assert without_key(given) == without_key(stored) == stored
    assert with_key(parse_address(stored).api) == plain.api


@pytest.mark.parametrize(
    "flags", [{"backend": "openai"}, {"backend": "ollama", "server_model": "m"}]
)
def test_a_mistyped_address_is_repeated_without_its_key(connect, flags):
    with pytest.raises(LvwbError, match=r"a\.test/\[key\]"):
        connect(f"a.test/{KEY}", **flags)


def test_a_key_echoed_letter_by_letter_is_never_shown(serve, connect):
    engine = connect(serve(on_work(Says(f"a {KEY} sk-b"))))
    updates = events_of(engine, [generate("hi")])
    assert "".join(u.text for u in updates if isinstance(u, Streamed)) == "a [key] sk-b"


def test_a_placeholder_key_changes_no_answer(serve, connect, monkeypatch):
    monkeypatch.setenv("LVWB_API_KEY", "12")
    engine = connect(serve(first_then(Says("Answer: 12"), Raw(400, b"key 12, limit 512"))))
    assert answer(engine, [generate("hi")])[0].text == "Answer: 12"
    assert "key [key], limit 512" in answer(engine, [generate("hi")])[0].message


@pytest.mark.parametrize("secret", ["hush\nhush", "hush—hush"])
def test_a_key_that_http_cannot_carry_is_refused_unseen(serve, connect, monkeypatch, secret):
    monkeypatch.setenv("LVWB_API_KEY", secret)
    with pytest.raises(LvwbError, match="LVWB_API_KEY holds") as refusal:
        connect(serve())
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_to_another_server_is_not_followed(serve, connect, status):
    other = serve()
    redirect = Raw(status, b"", {"Location": f"{other.url}/v1/models?key={KEY}"})
    with pytest.raises(LvwbError, match=f"redirects to {other.url}, where"):
        connect(serve(lambda seen: redirect))
    (failed,) = answer(connect(serve(on_work(redirect))), [generate("hi")])
    assert "Hush" not in failed.message
    assert other.seen == []


def test_a_redirect_within_the_server_is_followed(serve, connect):
    def moved(seen):
        if seen.path.startswith("/old"):
            return Raw(308, b"", {"Location": seen.path.removeprefix("/old")})
        return None

    server = serve(moved)
    assert answer(connect(f"{server.url}/old"), [generate("hi")])[0].text == "Answer: A"
    assert server.work[-1].headers["Authorization"] == f"Bearer {KEY}"


def test_loopback_never_goes_through_a_proxy(serve, connect, monkeypatch):
    proxy = serve()
    for name in ("http_proxy", "all_proxy", "no_proxy"):
        for spelling in (name, name.upper()):
            monkeypatch.setenv(spelling, "" if name == "no_proxy" else proxy.url)
    assert answer(connect(serve()), [generate("hi")])[0].text == "Answer: A"
    assert proxy.seen == []
