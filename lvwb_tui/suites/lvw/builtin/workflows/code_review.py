"""The code_review workflow: the verdict on a pull request."""

from typing import NamedTuple

from lvwb_tui.suites.draw import Draw, deck
from lvwb_tui.suites.lvw.builtin.cases import SHARP, Case, choice, noul, score

_SMALL = 20
_LARGE = 300
_DECISIONS = {
    "approve": "merge it",
    "request_changes": "send it back",
    "needs_security_review": "ask the security team",
}
_LEVELS = (
    "Documentation only",
    "Ordinary code, up to 300 lines",
    "Ordinary code over 300 lines, or auth or payments code that adds tests",
    "Auth or payments code that adds no tests",
)
_MIX = deck(
    {
        ("approve", 0, False): 3,
        ("approve", 1, False): 3,
        ("approve", 2, False): 2,
        ("request_changes", 0, False): 2,
        ("request_changes", 1, False): 1,
        ("request_changes", 1, True): 3,
        ("request_changes", 2, True): 2,
        ("request_changes", 3, True): 1,
        ("needs_security_review", 2, False): 2,
        ("needs_security_review", 3, False): 1,
        ("needs_security_review", 3, True): 5,
    }
)
_LINE_RANGES = ((2, 20), (18, 24), (21, 120), (120, 300), (295, 310), (301, 1400))
_CI = {
    True: (
        "passing",
        "all checks passed",
        "green",
        "succeeded",
        "passed on the second run",
        "[12|31|48] checks passed, none failed",
    ),
    False: (
        "failing",
        "red",
        "[lint|build|type check] failed",
        "[2|3|5] checks failed",
        "lint passed, build failed",
        "broken by the last commit",
    ),
}
_CODE_TITLES = (
    "Fix [an off-by-one|a crash|a race|a leak] in {}",
    "Refactor {}",
    "Speed up {}",
    "Handle [empty input|timeouts|Unicode] in {}",
    "Add [logging|metrics|retries] to {}",
    "Remove dead code from {}",
    "Simplify {}",
    "Make {} configurable",
    "[Tidy|Rework] error handling in {}",
    "Drop a deprecated call from {}",
    "Quick tweak to {}",
)
_DOCS_TITLES = (
    "Document {}",
    "Fix [typos|dead links] in the guide to {}",
    "Add [examples|a diagram] to the page on {}",
    "Explain {} to newcomers",
    "Reword the notes on {}",
    "Update the FAQ about {}",
)
# What the title calls it, its folder and its file.
_ORDINARY = (
    ("the CSV export", "reports", "csv_export"),
    ("the date picker", "ui", "date_picker"),
    ("search ranking", "search", "ranking"),
    ("thumbnail resizing", "media", "thumbnails"),
    ("the job scheduler", "jobs", "scheduler"),
    ("the dark theme", "ui", "theme"),
    ("log rotation", "logs", "rotate"),
    ("the map view", "maps", "view"),
    ("the weekly digest", "mail", "digest"),
    ("the page cache", "cache", "pages"),
    ("plural forms", "locale", "plurals"),
    ("the chart legend", "charts", "legend"),
    ("tag suggestions", "tags", "suggest"),
    ("the feed parser", "feeds", "parser"),
    ("the progress bar", "cli", "progress"),
    ("undo history", "editor", "undo"),
    ("the video player", "media", "player"),
    ("table sorting", "tables", "sort"),
)
_SENSITIVE = (
    ("password reset", "auth", "reset"),
    ("session expiry", "auth", "sessions"),
    ("token refresh", "auth", "tokens"),
    ("the login form", "auth", "login"),
    ("two-factor codes", "auth", "totp"),
    ("role checks", "auth", "roles"),
    ("single sign-on", "auth", "sso"),
    ("card charging", "payments", "charge"),
    ("refund processing", "payments", "refunds"),
    ("seller payouts", "payments", "payouts"),
    ("the checkout step", "payments", "checkout"),
    ("saved cards", "payments", "cards"),
    ("subscription renewal", "payments", "renewal"),
    ("bank transfers", "payments", "transfers"),
)
_TOPICS = {"ordinary": _ORDINARY, "sensitive": _SENSITIVE, "docs": _ORDINARY + _SENSITIVE}
_AREAS = tuple(_TOPICS)


class _Facts(NamedTuple):
    area: str
    lines: int
    ci_passes: bool
    adds_tests: bool

    @property
    def needs_tests(self) -> bool:
        return self.area != "docs" and self.lines > _SMALL and not self.adds_tests

    @property
    def decision(self) -> str:
        if not self.ci_passes:
            return "request_changes"
        if self.area == "sensitive":
            return "needs_security_review"
        return "request_changes" if self.needs_tests else "approve"

    @property
    def risk(self) -> int:
        if self.area == "sensitive":
            return 2 if self.adds_tests else 3
        return 0 if self.area == "docs" else 1 + (self.lines > _LARGE)


def make_case(draw: Draw) -> Case:
    wanted = draw.deal(_MIX)
    facts = draw.until(_draw_facts, lambda it: (it.decision, it.risk, it.needs_tests) == wanted)
    topic, folder, stem = draw.deal(_TOPICS[facts.area])
    state = {
        "title": draw.say(_DOCS_TITLES if facts.area == "docs" else _CODE_TITLES).format(topic),
        "files": _files(draw, facts, folder, stem),
        "lines_changed": facts.lines,
        "ci": draw.say(_CI[facts.ci_passes]),
        "adds_tests": facts.adds_tests,
    }
    options = {key: _DECISIONS[key] for key in draw.shuffled(list(_DECISIONS))}
    questions = {
        "decision": choice(
            "The first rule that fits decides. CI fails: request changes. Auth or payments code: "
            "security review. A code change over 20 lines without tests: request changes. "
            "Otherwise approve. Docs are not code.",
            options,
            facts.decision,
        ),
        "needs_tests": noul(
            "The author still has to add tests.",
            facts.needs_tests,
            true="it changes code, has over 20 lines and adds no tests",
            false="it adds tests, has at most 20 lines or is documentation only",
            certainty=SHARP,
        ),
        "risk": score("How risky is this change?", _LEVELS, facts.risk),
    }
    return Case(state, questions, facts._asdict())


def _draw_facts(draw: Draw) -> _Facts:
    area = draw.pick(_AREAS)
    lines = draw.between(*draw.pick(_LINE_RANGES))
    return _Facts(area, lines, draw.chance(0.75), area != "docs" and draw.chance(0.4))


def _files(draw: Draw, facts: _Facts, folder: str, stem: str) -> list[str]:
    if facts.area == "docs":
        page = draw.phrase(f"docs/{stem}.[md|rst]")
        return [page, draw.phrase("[README|docs/index].md")] if draw.chance(0.4) else [page]
    extension = draw.pick(("py", "ts", "go", "rs", "rb"))
    files = [draw.phrase(f"[src/|app/|lib/|]{folder}/{stem}.{extension}")]
    if facts.adds_tests:
        files.append(f"tests/{stem}.{extension}")
    elif draw.chance(0.4):
        files.append(draw.phrase(f"[README.md|docs/{stem}.md|util/text.{extension}]"))
    return files
