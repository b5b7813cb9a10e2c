import pytest

from lvwb_tui.tui.errors import in_app_words


def test_a_flag_becomes_the_label_of_its_setting():
    said = in_app_words("The model's --data-options is wrong. Raise --limit. It's (--track).")
    assert (
        said == "The model's “Data options” is wrong. Raise “Questions per set”. It's (“Tracks”)."
    )


@pytest.mark.parametrize(
    "text",
    ["Run `lvwb tasks --data x`.", "No set ' --data'.", "a--data --data.csv --data/x --drop"],
)
def test_commands_values_paths_and_other_flags_stay(text):
    assert in_app_words(text) == text
