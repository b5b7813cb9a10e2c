"""Facts about LvW-bench 0.1.0 that both the suite and the leaderboard need."""

from collections.abc import Iterable

from lvwb_tui.metrics import DECISION_COLUMNS, Column

BENCH = "LvW-bench"
BENCH_VERSION = "0.1.0"
OTHER_BENCH = "lvwb"  # upstream ignores such a file, so it never ranks other data or protocols
DATASET = "Lucasgitguy-co/LvW-bench"
REPOSITORY = "https://github.com/Gitguy268/LvW-bench"
PUBLISHED_SEEDS = (0, 7)

TRACKS = ("decide", "answer", "reason")
DECIDING_TRACKS = ("decide", "calibrated")
_ANSWER_COUNTS = {
    "gsm8k": 200,
    "mmlu": 228,
    "mmlu_pro": 140,
    "truthfulqa": 150,
    "ifeval": 200,
    "generated": 225,
}
# Decisions or items in each set of the standard profile.
STANDARD_COUNTS = {
    "decide": dict.fromkeys(
        ("spot_snake", "it_support", "delivery", "code_review", "calendar"), 300
    ),
    "answer": _ANSWER_COUNTS,
    "reason": dict.fromkeys(_ANSWER_COUNTS, 40),
}
STANDARD_BOARD_TITLE = "official data · standard"


def columns(track: str, sets: Iterable[str]) -> tuple[Column, ...]:
    """Return the published table's columns, apart from accuracy and its interval."""
    if track in DECIDING_TRACKS:
        return (
            *DECISION_COLUMNS,
            Column(key="coverage", title="Coverage"),
            Column(key="p50_ms", title="p50/case", format="ms"),
            Column(key="adapter", title="Adapter", format="text"),
        )
    return (
        *(Column(key=f"per_config.{name}", title=name) for name in sets),
        Column(key="mean_output_tokens", title="Tok/answer", format="count"),
        Column(key="tokens_per_second", title="Tok/s", format="count"),
    )
