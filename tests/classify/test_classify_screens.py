"""What the app shows of labelled texts, from choosing the file to the final marks."""

from lvwb_tui.run import events
from lvwb_tui.run.progress_state import ProgressState
from lvwb_tui.run.runner import Run
from lvwb_tui.tui.results.run_files import report_name
from tests.support.classify import classifying, plan, write_rows
from tests.support.pilot import press, running, shown, until, until_shown, write
from tests.support.scripted import Script, finish, smoke_plan

BIASED = classifying(liking={"billing": 100})


def test_marks_are_called_provisional_until_the_final_ones_replace_them(tmp_path):
    state, line = ProgressState(), ""
    for event in Run(plan(write_rows(tmp_path, 18)), opener=Script(BIASED)):
        if isinstance(event, events.TrackFinished):
            line = state.progress_line()
        state.add(event)
    assert "33.3% right before the bias correction" in line
    track = state.tracks["classify"]
    assert track.marks == [p.outcome for p in state.recent] == ["right"] * 18
    assert (track.sets["rows"].outcomes, track.caveat) == ({"right": 18}, "")


async def test_a_small_file_finds_its_suite_and_length_and_follows_the_cards(tmp_path):
    path = write_rows(tmp_path, 39)
    path.write_text(path.read_text().replace("text,label", "message,team"))
    script = Script(BIASED, hold_after=12)
    async with running(smoke_plan(), script, size=(100, 30)) as pilot:
        state = pilot.app.state
        await press(pilot, "2", "w")
        await write(pilot, path)
        await until(pilot, lambda: (state.plan.suite, state.plan.profile) == ("classify", "quick"))
        await until_shown(pilot, "39 questions from", "39 texts, right if")
        assert "in the set" not in shown(pilot)
        await press(pilot, "left")
        assert (state.plan.suite, state.plan.data) == ("lvw", str(path))
        await press(pilot, "right", "s")
        await until_shown(pilot, "Latest answers, before the bias", "made at the end", "✗")
        script.hold_after = None
        await until_shown(pilot, "✓ Finished", "Better than guessing")
        assert "✗" not in shown(pilot)
        assert "before the bias" not in shown(pilot)


def test_a_report_is_named_after_all_its_runs(tmp_path):
    data = write_rows(tmp_path)
    ant, bee = (finish(plan(data, name), Script(BIASED)).result for name in ("ant", "bee"))
    assert report_name([ant, bee]).startswith("ant_vs_bee__2")
    assert report_name([ant, bee, ant]).startswith("3_runs__2")
