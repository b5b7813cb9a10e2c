from tests.support.pilot import shown, until
from tests.support.saved_runs import leaderboard, save


async def test_the_footer_follows_the_terminal_and_always_keeps_help():
    save("ant")
    async with leaderboard() as pilot:
        for width, expected in (
            (80, "a Add a model i Replies ? Help"),
            (60, "b Boards m More ? Help"),
            (120, "c Compare   / Filter   ? Help"),
        ):
            await pilot.resize_terminal(width, 24)
            await until(pilot, lambda keys=expected: keys in shown(pilot).splitlines()[-1])
