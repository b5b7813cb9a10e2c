"""Policies for workspace scenarios."""

from lvwb_tui.plan import new_plan
from lvwb_tui.suites.workspace.episode import Episode, as_reply
from lvwb_tui.suites.workspace.generator import generate
from tests.support.scripted import said

FINISH = as_reply("finish", {"summary": "Done."})


def by_the_reference(scenarios=None):
    """A model that knows each scenario by its opening."""
    known = {tuple(Episode(one).messages): one for one in scenarios or generate(0, 1)}

    def respond(request):
        call = known[request.messages[:2]].reference[len(request.messages) // 2 - 1]
        return said(request, as_reply(call.tool, call.args, "Next."))

    return respond


def idle(request):
    return said(request, FINISH)


def plan(data="", model="tiny", **fields):
    return new_plan(model=model, suite="workspace", data=str(data), **{"profile": "smoke"} | fields)
