"""Writing a given record as JSON, or given steps as a Mermaid flowchart."""

from itertools import pairwise

from lvwb_tui.suites.draw import Draw
from lvwb_tui.suites.lvw.builtin.families.item import Item

# A field's values are a pattern of words, or a range of numbers.
_RECORDS: dict[str, dict[str, str | tuple[int, int]]] = {
    "a book": {
        "genre": "[poetry|history|travel|crime]",
        "language": "[Dutch|Spanish|Korean|Greek]",
        "pages": (60, 900),
        "year": (1950, 2024),
    },
    "a flight": {
        "origin": "[Oslo|Lima|Cairo|Perth]",
        "destination": "[Rome|Tokyo|Quito|Accra]",
        "gate": (1, 60),
        "seats": (80, 400),
    },
    "a pet": {
        "species": "[cat|rabbit|parrot|hamster]",
        "color": "[white|brown|black|golden]",
        "age": (1, 9),
        "visits": (0, 12),
    },
    "a recipe": {
        "dish": "[lentil soup|risotto|flatbread|apple pie]",
        "difficulty": "[easy|medium|hard]",
        "servings": (2, 12),
        "minutes": (15, 120),
    },
    "a server": {
        "role": "[proxy|database|cache|mail]",
        "status": "[running|stopped|starting]",
        "port": (1024, 9999),
        "cores": (2, 64),
    },
    "an order": {
        "product": "[kettle|desk lamp|backpack|stapler]",
        "shipping": "[express|standard|pickup]",
        "quantity": (1, 40),
        "price": (5, 250),
    },
    "a weather report": {
        "city": "[Lisbon|Nairobi|Osaka|Denver]",
        "sky": "[clear|cloudy|stormy|hazy]",
        "temperature": (5, 35),
        "humidity": (20, 95),
    },
    "a hotel room": {
        "view": "[garden|sea|street|courtyard]",
        "bed": "[single|double|twin]",
        "floor": (1, 20),
        "rate": (45, 320),
    },
    "a plant": {
        "name": "[fern|basil|cactus|orchid]",
        "light": "[shade|full sun|indirect]",
        "height_cm": (5, 90),
        "pots": (1, 15),
    },
}
_JSON_PROMPTS = (
    "Write a JSON object for {what} in which {fields}.",
    "Describe {what} as one JSON object, where {fields}.",
    "Turn this record of {what} into a JSON object: {fields}.",
    "An API expects {what} as a flat JSON object. Write one in which {fields}.",
)
_JSON_RULE = " Use exactly these keys, and write numbers as JSON numbers."
_PROCESSES = (
    "Boil water, Warm pot, Add leaves, Steep, Pour, Drink",
    "Write code, Run tests, Review, Merge, Deploy, Monitor",
    "Order, Pay, Pack, Ship, Deliver, Sign",
    "Dig, Sow, Water, Weed, Harvest, Store",
    "Outline, Draft, Edit, Proofread, Print, Bind",
    "Sort clothes, Wash, Rinse, Dry, Iron, Fold",
    "Apply, Screen, Interview, Offer, Accept, Onboard",
    "Mix, Knead, Rise, Shape, Bake, Cool",
    "Check in, Drop bags, Security, Board, Take off, Land",
    "Collect data, Clean data, Train, Evaluate, Tune, Release",
    "Measure, Cut, Sand, Glue, Paint, Varnish",
    "Alert, Triage, Diagnose, Fix, Verify, Close",
    "Script, Cast, Rehearse, Film, Cut scenes, Premiere",
    "Egg, Hatch, Caterpillar, Chrysalis, Butterfly, Migrate",
    "Survey, Design, Permit, Build, Inspect, Move in",
    "Search, Reserve, Borrow, Read, Renew, Return",
    "Compose, Arrange, Record, Mix tracks, Master, Publish",
    "Quote, Contract, Work, Invoice, Payment, Receipt",
    "Question, Hypothesis, Experiment, Analysis, Report, Replicate",
    "Pick beans, Dry beans, Roast, Grind, Brew, Serve",
    "Stop car, Loosen nuts, Jack up, Swap wheel, Lower, Tighten",
    "Enroll, Attend, Study, Revise, Exam, Graduate",
    "Dig clay, Throw, Trim, Glaze, Fire, Sell",
    "Warm up, Stretch, Run, Cool down, Shower, Rest",
    "Collect bottles, Separate, Crush, Melt, Mold, Refill",
)
_MERMAID_PROMPTS = (
    "Write a Mermaid flowchart that links these steps in order: {}.",
    "Draw this process as a Mermaid flowchart, each step leading to the next: {}.",
    "The stages, from first to last, are {}. Chain them in a Mermaid flowchart.",
    "Give Mermaid code for a flowchart that runs through {}, in that order.",
)
_MERMAID_RULE = (
    " Begin with the line flowchart [TD|LR], use those exact labels"
    " and put each arrow on a line of its own."
)


def json_object(draw: Draw) -> Item:
    what = draw.deal(tuple(_RECORDS))
    values = {
        key: draw.phrase(source) if isinstance(source, str) else draw.between(*source)
        for key, source in draw.sample(_RECORDS[what].items(), draw.deal((3, 4)))
    }
    *others, last = (
        f'"{key}" is "{value}"' if isinstance(value, str) else f'"{key}" is {value}'
        for key, value in values.items()
    )
    prompt = draw.deal(_JSON_PROMPTS).format(what=what, fields=f"{', '.join(others)} and {last}")
    return Item(frozenset(values.items()), prompt + _JSON_RULE, "json", meta={"values": values})


def mermaid(draw: Draw) -> Item:
    process = draw.deal(_PROCESSES).split(", ")
    kept = draw.sample(process, draw.deal((3, 4, 5)))
    steps = tuple(step for step in process if step in kept)
    listed = ", ".join(f'"{step}"' for step in steps)
    prompt = draw.deal(_MERMAID_PROMPTS).format(listed) + draw.phrase(_MERMAID_RULE)
    return Item(steps, prompt, "mermaid", meta={"edges": list(pairwise(steps))})
