"""Names the settings of a study as this screen labels them, and not by their flags."""

from lvwb_tui.tui.errors import in_app_words

TITLES = {
    "suite": "Measure",
    "data": "Data",
    "profile": "Length",
    "limit": "Limit",
    "tracks": "Track",
    "margin": "Margin",
    "by": "Judge by",
    "columns": "Columns",
    "data_options": "Data options",
    "max_kl": "Largest KL",
    "max_size": "Largest size",
    "exact": "Exact",
    "concurrency": "At once",
    "contexts": "Prompt lengths",
    "max_tokens": "Reply length",
    "repeats": "Repeats",
}
_BY_FLAG = {f"--{name.replace('_', '-')}": title for name, title in TITLES.items()}


def in_study_words(message: object) -> str:
    return in_app_words(str(message), _BY_FLAG)
