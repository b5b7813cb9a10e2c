"""The commands of the guides and the README run as written, on tiny stand-ins for their models."""

import re
import shlex
import shutil

import pytest

from tests.support.tiny_safetensors import write_tiny_checkpoint
from tests.test_docs import ROOT, commands

GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))
SMOLLM2 = re.compile(r"(?:HuggingFaceTB/)?smollm2-(135m|360m)-instruct", re.IGNORECASE)
VERDICT = re.compile(r"^[✓≈✗] \S", re.MULTILINE)
WITHOUT_VERDICT = {"tasks", "--mistakes", "--flips", "report", "install"}
GATES = {"--fail-under", "--fail-unless-as-good"}
ASKING = {"run", "race", "sweep", "drift"}
GATE_FAILED = 3


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Return a folder with the sample files, and tiny models in place of the real ones."""
    folder = tmp_path_factory.mktemp("clone")
    shutil.copytree(ROOT / "examples", folder / "examples")
    for seed, name in enumerate(["135m", "360m", "out/checkpoint-4", "out/checkpoint-16"]):
        write_tiny_checkpoint(folder / name, seed=seed)
    return folder


@pytest.fixture
def follow(clone, lvwb, monkeypatch):
    """Return a function that runs one command of a page, and checks how it ends."""
    monkeypatch.chdir(clone)
    monkeypatch.setattr("lvwb_tui.extras._run", lambda _: True)  # a test installs nothing

    def run(written):
        words = [SMOLLM2.sub(lambda model: f"./{model[1].lower()}", word) for word in written]
        if words[0] in ASKING:
            if "--limit" in words:
                del words[words.index("--limit") : words.index("--limit") + 2]
            samples = any(word.startswith("examples/") for word in words)
            words += ["--threads", "1", "--limit", "10" if samples else "2"]
        # The stand-ins reply at random, so no gate may pass them.
        printed = lvwb(*words, code=GATE_FAILED if GATES & {*words} else 0).out
        if WITHOUT_VERDICT & {*words}:
            assert printed.strip(), shlex.join(written)
        else:
            assert VERDICT.search(printed), f"{shlex.join(written)}\n{printed}"

    return run


@pytest.mark.parametrize("guide", GUIDES, ids=lambda page: page.stem)
def test_a_guide_runs_from_start_to_finish(guide, follow):
    written = list(commands(guide))
    assert ASKING & {words[0] for words in written}
    for words in written:
        follow(words)


def test_the_readme_commands_on_real_models_run(follow):
    """The README's other commands name files and servers that the reader supplies."""
    written = [
        words
        for words in commands(ROOT / "README.md")
        if words and words[0] in ASKING and SMOLLM2.fullmatch(words[1])
    ]
    assert written
    for words in written:
        follow(words)
