"""A judged pack, and a scripted model and judge for it."""

import json
import re

from lvwb_tui.exchange import Decide, Decided, LabelDistribution
from lvwb_tui.models.address import environment_key
from lvwb_tui.suites.judge.known import known_replies
from tests.support.scripted import Script, read, said

PACK = """
- {id: good, prompt: fine, evaluator: llm_judge, rubric: It is fine.}
- {id: bad, prompt: poor, evaluator: llm_judge, rubric: It is fine.}
- {id: plain, prompt: cat, expected: cat}
"""
GOOD = {"fine"} | {
    one.details["for_the_judge"]["reply"] for one in known_replies() if one.config == "good"
}


def shown(request):
    turns = request.questions[0].messages if isinstance(request, Decide) else request.messages
    return turns[-1].content if turns else request.state


def quoted_reply(request):
    (line,) = re.findall(r"^Reply: (.*)$", shown(request), re.M)
    return json.loads(line)


def deciding(passes=GOOD.__contains__):
    def respond(request):
        word = "Yes" if passes(quoted_reply(request)) else "No"
        if not isinstance(request, Decide):
            return said(request, json.dumps({"verdict": word}))
        if request.native:
            return Decided((LabelDistribution("", (), (word == "Yes", word == "No")),), 1, 1.0)
        return read(request, lambda _: {"Yes": 0.1, "No": 0.1} | {word: 0.8})

    return respond


class Models:
    """Opens the tested model, which echoes its prompt, or a judge, and never both at once."""

    def __init__(self, judge=None, **fields):
        self.model = Script(lambda request: said(request, shown(request)))
        self.judge = Script(judge or deciding(), **fields)
        self.opened = []

    def __call__(self, plan, progress, log):
        assert len(self.opened) == self.model.closed + self.judge.closed
        script = self.model if plan.model == "tiny" else self.judge
        opened = script(plan, progress, log)
        self.opened.append((plan, environment_key()))
        return opened
