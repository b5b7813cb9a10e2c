"""Comments that cut a YAML text short, and the limit on aliases."""

import pytest

from lvwb_tui import LvwbError, Plan
from lvwb_tui.progress import no_progress
from lvwb_tui.run.plans import describe_data, load_workload


@pytest.fixture
def notices(tmp_path):
    def notices(text, option="data"):
        (path := tmp_path / "a.yaml").write_text(text, encoding="utf-8")
        workload = load_workload(Plan(model="", suite="pack", **{option: str(path)}), no_progress)
        return [notice.removeprefix(f"{path}:") for notice in workload.notices]

    return notices


@pytest.mark.parametrize(
    ("lines", "line", "read"),
    [
        ("prompt: Who is the #1 seller in Peru?", 3, "only 'Who is the' is read"),
        ("prompt: What does the # sign mean?", 3, "only 'What does the' is read"),
        ("prompt: Explain # in Python", 3, "only 'Explain' is read"),
        ("prompt: Who is the\n  #1 seller?", 4, "only 'Who is the' is read"),
        ("messages:\n- role: user\n  content: Café tag. #tbt", 5, "only 'Café tag.' is read"),
        ("prompt: Red?\nmetadata:\n  colour: #ff0000", 5, "the value is empty"),
        ("prompt: Red?\nmust_not_match:\n- item #2", 5, "only 'item' is read"),
    ],
)
def test_text_that_a_hash_cut_short_is_warned_of(notices, lines, line, read):
    (notice,) = notices(f"id: a\nexpected: x\n{lines}\n")
    assert notice.startswith(f"{line}: ' #' began a comment")
    assert read in notice


def test_ordinary_comments_and_quoted_hashes_get_no_warning(notices):
    text = """# A pack
- id: a # the first
  prompt: Is C# older than F#? # easy
  #max_tokens: 5
  expected: Inca Kola  # the drink
- id: b
  prompt: "Who is the #1 seller?" #easy
  expected: |
    the #1
"""
    assert notices(text) == []


def test_a_hash_that_empties_a_value_explains_the_mistake(notices):
    with pytest.raises(LvwbError, match=r"(?s)expected is missing.*:3: ' #' began a comment"):
        notices("id: a\nprompt: Red in hex?\nexpected: #ff0000\n")


def test_a_hash_in_a_manifest_is_warned_of(notices):
    assert "only 'run' is read" in notices("model_id: run #3\nname: M\n", "manifest")[0]


def test_a_dataset_card_is_read_with_the_same_warning_and_limit(hub):
    def describe(name, card):
        files = {"README.md": f"---\n{card}\n---\n", "test.csv": "question,answer\nQ,1\n"}
        hub.add_repo(name, files, repo_type="dataset")
        return describe_data(Plan(model="", data=name), no_progress)

    (notice,) = describe("org/hash", "pretty_name: Quiz #2").notices
    assert notice.startswith("Line 2 of the card of org/hash: ' #' began a comment")
    levels = "".join(f"\na{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]" for n in range(6))
    with pytest.raises(LvwbError, match=r"card of org/big.*more than 1,000,000 keys and values"):
        describe("org/big", f"a0: &a0 x{levels}")


def test_aliases_and_usual_patterns_still_work(notices):
    text = r"""
- &base {id: a, prompt: Hi, evaluator: regex_match, expected: '\((?:[^()]|(?R))*\)'}
- {<<: *base, id: b, expected: '^(\w+\s+){200,}\d{4}-\d{2}.{0,99999}[(]{3}'}
"""
    assert notices(text) == []
