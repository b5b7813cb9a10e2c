"""A server's models in the picker."""

import pytest

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.describe import FoundModel
from lvwb_tui.plan import new_plan
from lvwb_tui.run.model_slot import open_model
from lvwb_tui.tui.picker.entries import Entry, checked_entry
from lvwb_tui.tui.picker.quants import quant_entries
from lvwb_tui.tui.picker.typed import typed_entry
from tests.support.fake_server import HANG, Raw, serve  # noqa: F401
from tests.support.picker import chosen, paste, picker, row
from tests.support.pilot import (
    AWKWARD,
    AWKWARD_SHOWN,
    press,
    running,
    send,
    shown,
    until,
    until_shown,
)
from tests.support.scripted import smoke_plan

pytestmark = pytest.mark.usefixtures("serve")


@pytest.fixture
def server(request):
    return request.getfixturevalue("serve")(models=("alpha", "beta"), ollama=True)


async def test_a_pasted_address_gives_rows_that_the_queue_runs(server):
    plan = smoke_plan(tracks=("answer",), limit=1)
    async with running(plan, open_model, size=(80, 24)) as pilot:
        paste(pilot, f"{server.url}/v1\n")
        await until(pilot, lambda: row(pilot, "beta"))
        assert row(pilot, "alpha")[2] == "Q8_0"
        await press(pilot, "space", "down", "space", "enter")
        await until_shown(pilot, "2 models", "--server-model")
        await press(pilot, "enter")
        await until(pilot, lambda: shown(pilot).count("✓ finished") == 2)
    assert [seen.body["model"] for seen in server.work] == ["alpha", "beta"]


async def test_only_a_finished_address_is_contacted_and_errors_are_text(server, monkeypatch):
    monkeypatch.setenv("LVWB_API_KEY", "hush-hush")
    server.script = lambda seen: Raw(401, {"error": f"hush-hush {AWKWARD}"})
    async with picker(new_plan(model=server.url, server_model="gone")) as pilot:
        assert (await chosen(pilot))[0].choice.server_model == "gone"
        await press(pilot, "a")
        send(pilot, *"http://")
        await until(pilot, lambda: pilot.app.screen.focused.value == "http://")
        paste(pilot, server.host)  # only a part of the line
        await until_shown(pilot, "Press enter to ask this server")
        assert server.seen == []
        await press(pilot, "enter")
        await until_shown(pilot, f"HTTP 401: [key] {AWKWARD_SHOWN}", "ask again")
        server.script = lambda seen: None
        await press(pilot, "enter")
        await until(pilot, lambda: row(pilot, "alpha"))
        (model,) = await chosen(pilot)
        assert model.choice == ModelChoice(reference=server.url, server_model="alpha")


async def test_a_server_that_hangs_blocks_nothing(server):
    server.script = lambda seen: HANG
    async with picker() as pilot:
        await press(pilot, "a")  # the filter has the focus
        paste(pilot, server.host)
        await until_shown(pilot, "Asking for its models")
        await until(pilot, server.hanging.is_set)
        await press(pilot, "escape")
        assert (await chosen(pilot))[0].choice.reference == "smollm2-135m-instruct"


def test_an_address_with_a_password_gets_a_row_without_it(server):
    entry = typed_entry(f"http://me:hush@{server.host}")
    assert "LVWB_API_KEY" in entry.model.problem
    assert not entry.is_address
    assert "hush" not in entry.model.name + entry.model.problem + entry.where


def test_only_files_that_lvwb_converts_have_quants(server):
    served = checked_entry(ModelChoice(reference="alpha", backend="ollama"))
    adapter = FoundModel(choice=ModelChoice(reference="a/b"), name="b", source="", quant="adapter")
    for entry in (served, Entry(model=adapter)):
        with pytest.raises(LvwbError, match="no quants"):
            quant_entries(entry)
