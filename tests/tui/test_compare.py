from tests.support.pilot import AWKWARD, AWKWARD_SHOWN, line_with, press, shown, until_shown, write
from tests.support.saved_runs import leaderboard
from tests.support.scripted import Script, finish, said, smoke_plan
from tests.support.sums import knows, write_sums


async def test_two_marked_rows_are_compared_and_their_flips_open_side_by_side(tmp_path):
    fields = {"data": write_sums(tmp_path / "sums", 60), "limit": 60, "tracks": ("answer",)}
    finish(smoke_plan("good", **fields), Script(knows(range(1, 40))))
    finish(smoke_plan("odd", **fields), Script(lambda r: said(r, f"{AWKWARD}\nAnswer: 0")))
    async with leaderboard() as pilot:
        await press(pilot, "c")
        await until_shown(pilot, "good")
        assert [toast.message for toast in pilot.app._notifications][-1].startswith("Mark a run")
        await press(pilot, "space", "down", "space")
        await until_shown(pilot, "[A] good", "[B] ")
        await press(pilot, "c")
        await until_shown(pilot, "odd · GGUF F16 is worse on answer (-63.3 points")
        assert line_with(pilot, "▌answer").split()[-4:-1] == ["<0.001", "39", "1"]
        await press(pilot, "w")
        await until_shown(pilot, "good · GGUF F16 is better on answer (+63.3 points")
        await press(pilot, "m")
        await write(pilot, "90")
        await until_shown(pilot, "equivalent within 90 points")
        await press(pilot, "enter")
        await until_shown(pilot, "Flips on answer", AWKWARD_SHOWN, "Answer: -1")
        verdicts = line_with(pilot, "✓ right")
        assert verdicts.index("✓ right") < verdicts.index("✗ wrong")
        await press(pilot, "down")
        await until_shown(pilot, "What is 1 plus nothing?")
        await press(pilot, "escape", "escape")
        await until_shown(pilot, "ranked by careful")


async def test_published_rows_are_compared_unpaired():
    async with leaderboard(size=(80, 24)) as pilot:
        await press(pilot, "space", "down", "c")
        await until_shown(pilot, "(published)", "Verdict on B")
        await press(pilot, "enter")
        assert "Flips on" not in shown(pilot)
        assert not any(track.paired for track in pilot.app.screen.comparison.tracks)
