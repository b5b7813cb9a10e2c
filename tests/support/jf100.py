"""Made-up items in JF100's format, and models that answer them."""

import json

from lvwb_tui.plan import new_plan
from tests.support.scripted import said


def write_items(folder, domains=("algorithms", "temporal"), pairs=2):
    items = [
        {
            "id": f"{domain}-{pair}{variant}",
            "pair_id": f"{domain}-{pair}",
            "domain": domain,
            "difficulty": ("easy", "hard")[pair % 2],
            "state": {"pair": pair, "domain": domain, "variant": variant},
            "question": "Which is right?",
            "options": {x: "right" if x == gold else f"wrong {x}" for x in "ABCD"},
            "answer": gold,
        }
        for domain in domains
        for pair in range(pairs)
        for variant, gold in (("a", "C"), ("b", "A"))
    ]
    path = folder / "items.jsonl"
    path.write_text("".join(json.dumps(item) + "\n" for item in items))
    return path


def answering(knows=lambda state, request: True):
    """Where it does not know, it says D."""

    def respond(request):
        asked = json.loads(request.messages[-1].content)
        right = next(letter for letter, text in asked["options"].items() if text == "right")
        letter = right if knows(asked["state"], request) else "D"
        tokens = (('{"answer": "', 1.0), (letter, 0.75), ('"}', 1.0))
        return said(request, "".join(text for text, _ in tokens), answer_tokens=tokens)

    return respond


def plan(data, model="tiny", **fields):
    return new_plan(model=model, suite="jf100", data=str(data), **fields)
