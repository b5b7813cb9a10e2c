"""A file of sums, and a scripted model that gets them right only if it is told to take care."""

from lvwb_tui.plan import new_plan
from tests.support.scripted import said


def doubles_plan(folder, count):
    rows = "".join(f"Double {number},{2 * number}\n" for number in range(count))
    (folder / "doubles.csv").write_text(f"question,answer\n{rows}")
    return new_plan(
        model="tiny", data=str(folder / "doubles.csv"), profile="full", tracks=("answer",)
    )


def right_with_care(request):
    number = int(request.messages[-1].content.split()[1])
    return said(request, str(2 * number) if "care" in request.messages[0].content else "-1")
