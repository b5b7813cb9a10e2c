"""Pictures in the inspector, the comparison, the report, the verdicts and the command line."""

import base64
import io
import re
import shutil

import pytest
from msgspec.structs import replace
from PIL import Image

from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.loaded_run import LoadedRun, load_run
from lvwb_tui.analysis.overview import Overview
from lvwb_tui.analysis.pictures import (
    BOX_COLOURS,
    EXPECTED,
    GIVEN,
    NOT_STORED,
    Thumbnails,
    boxes_of,
)
from lvwb_tui.analysis.report.page import build_report
from lvwb_tui.analysis.verdicts.pairs import comparison_verdict
from lvwb_tui.analysis.verdicts.runs import run_verdict
from lvwb_tui.cli.mistakes import print_mistakes
from lvwb_tui.media import path_of, store_drawing, store_sound
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.records import Prediction
from lvwb_tui.suites.boxes import Box, box_text
from lvwb_tui.tui.compare.flips import FlipsPage
from lvwb_tui.tui.picker.entries import cannot_see, checked_entry
from lvwb_tui.tui.widgets.pictures import box_legend, drawn, media_text
from tests.support.pilot import press, running, shown, until, until_shown
from tests.support.saved_runs import leaderboard, save
from tests.support.scripted import Script, finish, smoke_plan
from tests.support.sums import knows, write_sums
from tests.support.tiny_vision import write_tiny_vision

RED, BLUE = "#FF0000", "#0000FF"


def flag(size=(64, 64)):
    picture = Image.new("RGB", size, BLUE)
    picture.paste(RED, (0, 0, size[0], size[1] // 2))
    return store_drawing(picture)


def asked(*media, **fields):
    line = Prediction(track="decide", config="set", id="one", correct=False, ms=1, outcome="wrong")
    return replace(line, media=media, **fields)


def pixels(content):
    rows = []
    for line in content.split("\n"):
        styles = [span.style for span in line.spans for _ in range(span.start, span.end)]
        rows += [[s.foreground.hex for s in styles], [s.background.hex for s in styles]]
    return rows


def sums(tmp_path, known, *, blank=False, model="tiny"):
    data = write_sums(tmp_path / "sums", 240)
    plan = smoke_plan(model, data=data, limit=60, tracks=("answer",), fresh=True)
    run, media = load_run(finish(plan, Script(knows(known))).path), (flag(),)
    result = replace(run.result, settings=run.result.settings | {"blank_pictures": blank})
    return LoadedRun(result, run.path, [replace(p, media=media) for p in run.predictions])


def test_a_cell_holds_the_upper_and_the_lower_pixel():
    assert pixels(drawn(asked(flag()), 40, 3)) == [[RED] * 6] * 3 + [[BLUE] * 6] * 3


@pytest.mark.parametrize("size", [(64, 64), (2000, 3), (3, 900), (1, 1)])
@pytest.mark.parametrize("count", [1, 3, 8])
def test_pictures_fit_their_room(size, count):
    rows = drawn(asked(*[flag(size)] * count), 30, 9).split("\n")
    assert len(rows) <= 9
    assert 0 < max(row.cell_length for row in rows) <= 30


def test_both_boxes_are_outlined_and_named():
    boxes = {"expected": box_text(Box(0, 0, 0.4, 0.4)), "output": box_text(Box(0.6, 0.6, 1, 1))}
    line = asked(flag(), type="box", **boxes)
    rows = pixels(drawn(line, 20, 10))
    assert (rows[0][0].lower(), rows[-1][-1].lower()) == tuple(BOX_COLOURS.values())
    assert rows[3][3] == RED
    assert [row.plain for row in box_legend(line)] == [f"■ {EXPECTED}", f"■ {GIVEN}"]
    assert list(boxes_of(replace(line, output="A cat."))) == [EXPECTED]


def test_an_expected_box_is_moved_past_the_padding_of_its_picture():
    receipt = {"payload_size": [200, 100], "content_rectangle": [0, 25, 200, 50]}
    whole = "left 0.000, top 0.000, right 0.500, bottom 1.000"
    line = asked(flag(), type="box", expected=whole, item={"receipts": [receipt]})
    assert boxes_of(line) == {EXPECTED: Box(0, 0.25, 0.5, 0.75)}


def test_lost_and_damaged_pictures_say_so_and_sound_is_named():
    lost, damaged = flag((5, 6)), flag((6, 5))
    path_of(lost).unlink()
    path_of(damaged).write_bytes(b"no picture")
    assert "no longer stored" in drawn(asked(lost), 20, 5).plain
    assert "cannot be read" in drawn(asked(damaged), 20, 5).plain
    sound = store_sound(b"RIFF", "wav")
    assert media_text(asked(replace(lost, sha256="../x"), sound)).plain.split("\n") == [
        f"5 x 6 PNG picture, {NOT_STORED}",
        f"WAV sound, {path_of(sound)}",
    ]


def test_thumbnails_stop_at_their_allowance():
    thumbnails = Thumbnails(len(Thumbnails(10**6).of(flag(), {})[0]) * 2)
    assert [bool(thumbnails.of(flag(), {})[0]) for _ in range(4)] == [True, True, False, False]


def test_mistakes_come_with_their_pictures(tmp_path, capsys):
    run = sums(tmp_path, range(100))
    page = build_report([run]).html()
    found = re.findall(r'src="data:image/jpeg;base64,([^"]+)"', page)
    assert [Image.open(io.BytesIO(base64.b64decode(one))).size for one in found] == [(256, 256)] * 3
    assert str(path_of(flag())) not in page
    print_mistakes(run, as_json=False)
    assert f"64 x 64 PNG picture, {path_of(flag())}" in capsys.readouterr().out


def test_a_run_is_judged_against_its_blank_control(tmp_path):
    real, blank = sums(tmp_path, range(240)), sums(tmp_path, range(60), blank=True)
    assert "--blank-pictures" in run_verdict(real).step("control").command
    assert run_verdict(real).step("add").command.startswith("lvwb run smolvlm-256m-instruct")
    assert "Every picture was blank" in run_verdict(blank).reason
    assert "blank" not in run_verdict(real).reason
    for pair in (real, blank), (blank, real):
        assert comparison_verdict(compare(*pair)).headline.startswith(
            "The model really uses the pictures. It scores 100.0% with them and 25.0% with blank"
        )
    blind, other = sums(tmp_path, range(60)), sums(tmp_path, range(240), model="other")
    assert comparison_verdict(compare(blind, blank, 20)).lead.startswith("The pictures do not help")
    assert comparison_verdict(compare(other, blank)).lead == "Use other F16."


async def test_the_inspector_enlarges_a_picture(monkeypatch):
    described = []  # writing out a board of 1,000 runs took over a second
    monkeypatch.setattr(Overview, "__repr__", lambda self: described.append(self) or "")
    save("ant", predictions=[asked(flag())])
    async with leaderboard(tables=True) as pilot:
        await press(pilot, "i")
        await until_shown(pilot, "▀" * 20, "64 x 64 PNG picture")
        assert "▀" * 50 not in shown(pilot)
        await press(pilot, "enter")
        await until_shown(pilot, "▀" * 50)
    assert not described


async def test_differing_answers_show_their_picture(tmp_path):
    found = compare(sums(tmp_path, range(240)), sums(tmp_path, range(60), blank=True))
    async with running(size=(80, 24)) as pilot:
        await pilot.app.push_screen(FlipsPage(pilot.app.state, found, found.tracks[0], ""))
        await until_shown(pilot, "▀" * 6)
        await press(pilot, "enter")
        await until_shown(pilot, "▀" * 20)
        await press(pilot, "q")
        await until(pilot, lambda: "▀" * 20 not in shown(pilot) and "only one" in shown(pilot))


async def test_set_up_warns_only_of_a_model_that_cannot_see(tmp_path):
    (tmp_path / "both").mkdir()
    seeing, _ = write_tiny_vision(tmp_path / "both")
    blind = shutil.copy(seeing, tmp_path / "blind.gguf")
    assert checked_entry(ModelChoice(reference=str(seeing))).matches(["sees"])
    assert not cannot_see(ModelChoice(reference=str(seeing)))
    async with running(size=(80, 24)) as pilot:
        pilot.app.state.models = []
        pilot.app.state.plan = smoke_plan(str(blind), suite="pictures", data="")
        await pilot.app.action_go("setup")
        await until_shown(
            pilot, "cannot see, so no question with a picture", "● Pictures", "72 questions"
        )
