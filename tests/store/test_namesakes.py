"""Two checkpoints of one name, as two training runs leave them."""

import json

import pytest

from lvwb_tui import Run, load_predictions
from lvwb_tui.cli import main
from lvwb_tui.run.resuming import stored_plan, unfinished_runs
from lvwb_tui.store.leaderboard import rankings
from lvwb_tui.store.results import scan_results
from tests.support.scripted import Script, smoke_plan
from tests.support.tiny_gguf import write_tiny_gguf
from tests.support.tiny_safetensors import write_tiny_checkpoint

FLAGS = "--profile smoke --data builtin --configs generated --track answer --answer-budget 4"


def gguf_folder(folder, seed):
    write_tiny_gguf(folder / "model.gguf", seed=seed)


@pytest.mark.parametrize("write", [gguf_folder, write_tiny_checkpoint])
def test_they_share_no_result_row_or_reply(tmp_path, home, capfd, monkeypatch, write):
    for seed, project in enumerate(("first", "second")):
        parent = tmp_path / project / "output"  # even the parents are called alike
        parent.mkdir(parents=True)
        write(parent / "checkpoint-500", seed=seed)
        monkeypatch.chdir(parent)
        assert main(["run", "checkpoint-500", *FLAGS.split(), "--threads", "1"]) == 0
    runs, _ = scan_results(home / "results")
    assert len({run.result.model.file_sha256 for run in runs}) == 2
    assert [run.result.tracks["answer"].reused for run in runs] == [0, 0]
    assert len({load_predictions(run.path)[0].output for run in runs}) == 2
    board = rankings(runs)[0]
    titles = {board.title_of(row.entry) for row in board.rows}
    assert len(titles) == 2
    capfd.readouterr()
    assert main(["results", "--json"]) == 0
    assert len(json.loads(capfd.readouterr().out)) == 2


def test_each_resumes_from_its_own_folder(tmp_path, monkeypatch):
    folders = [tmp_path / project / "checkpoint-500" for project in ("first", "second")]
    for folder in folders:
        folder.mkdir(parents=True)
        monkeypatch.chdir(folder.parent)
        script = Script(weights=folder.parent.name, hold_after=1)
        run = Run(smoke_plan("checkpoint-500", tracks=("answer",)), opener=script)
        run.start()
        assert script.holding.wait(60)
        run.cancel()
        list(run)
    assert {stored_plan(entry).model for entry in unfinished_runs()} == set(map(str, folders))
