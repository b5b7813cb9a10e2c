"""The figures that the JF100 contributors published for protocol v0.2. Qwen3.5 ran at Q8_0."""

from lvwb_tui.records import Score

_RECORDS = 300
# System, budget, correct, 95% interval, pair joint, consistency, Brier proxy.
_ROWS = (
    ("Jev 1.13.0", None, 231, (0.703, 0.837), 0.673, 0.85, 0.0838),
    ("Qwen3.5 0.8B", 0, 114, (0.320, 0.440), 0.187, 0.18, 0.2046),
    ("Qwen3.5 0.8B", 512, 117, (0.337, 0.443), 0.180, 0.14, 0.1822),
    ("Qwen3.5 0.8B", 2048, 162, (0.473, 0.607), 0.380, 0.34, 0.1381),
    ("Qwen3.5 2B", 0, 144, (0.420, 0.537), 0.247, 0.32, 0.2016),
    ("Qwen3.5 2B", 512, 179, (0.523, 0.667), 0.420, 0.38, 0.1232),
    ("Qwen3.5 2B", 2048, 246, (0.767, 0.867), 0.727, 0.68, 0.0622),
    ("Qwen3.5 4B", 0, 168, (0.493, 0.627), 0.347, 0.48, 0.1799),
    ("Qwen3.5 4B", 512, 235, (0.713, 0.850), 0.673, 0.65, 0.0784),
    ("Qwen3.5 4B", 2048, 290, (0.933, 0.993), 0.947, 0.94, 0.0164),
)


def published(budget: int | None = None) -> dict[str, Score]:
    """Return the published scores: all of them, or Jev's and those at one thinking budget."""
    return {
        f"{system}{'' if row_budget is None else f' @{row_budget}'} (published)": Score(
            n=_RECORDS,
            accuracy=round(correct / _RECORDS, 4),
            bounds=bounds,
            figures={
                "pair_joint_accuracy": joint,
                "semantic_consistency": consistency,
                "valid_completion_rate": 1.0,
                "brier_as_correctness_proxy": brier,
            },
        )
        for system, row_budget, correct, bounds, joint, consistency, brier in _ROWS
        if budget is None or row_budget in (None, budget)
    }
