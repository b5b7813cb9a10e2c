import pyarrow
import pyarrow.parquet
import pytest

from lvwb_scorer import Item, ScorerError
from lvwb_scorer.dataset import DatasetFolder
from tests.support.shared import shared


def folder_of(file):
    return DatasetFolder(file.parents[1])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_files_as_editors_save_them(write_lines, item_row, encoding):
    rows = [item_row, item_row | {"id": "mmlu_0001"}]
    file = write_lines("mmlu/test.jsonl", rows)
    text = file.read_bytes().decode().rstrip().replace("\n", "\r\n \r\n")
    file.write_bytes((("\ufeff" if encoding == "utf-16-be" else "") + text).encode(encoding))
    assert folder_of(file).items("mmlu") == [Item.from_row(row) for row in rows]


def test_absent_configs_and_splits_are_none(write_lines, case_row):
    folder = folder_of(write_lines("spot_snake/test.jsonl", [case_row]))
    assert len(folder.cases("spot_snake")) == 1
    assert folder.cases("spot_snake", "train") is None
    assert folder.cases("calendar") is None
    assert folder.items("mmlu") is None


def test_joined_configs_stand_in(write_lines, case_row, item_row):
    write_lines(
        "decide_all/train.jsonl", [case_row, case_row | {"id": "c", "workflow": "calendar"}]
    )
    write_lines("gsm8k/test.jsonl", [item_row | {"id": "own", "config": "gsm8k"}])
    joined = [item_row, item_row | {"id": "joined", "config": "gsm8k"}]
    folder = folder_of(write_lines("generative_all/test.jsonl", joined))
    assert [case.id for case in folder.cases("calendar", "train")] == ["c"]
    assert [item.id for item in folder.items("mmlu")] == ["mmlu_0000"]
    assert [item.id for item in folder.items("gsm8k")] == ["own"]
    assert folder.items("ifeval") is None


def test_parquet_shards(tmp_path, item_row):
    (tmp_path / "mmlu").mkdir()
    shards = [tmp_path / "mmlu" / f"test-0000{i}-of-00002.parquet" for i in range(2)]
    for index, shard in enumerate(shards):
        table = pyarrow.Table.from_pylist([item_row | {"id": f"mmlu_{index}"}])
        pyarrow.parquet.write_table(table, shard, compression="zstd")
    assert [item.id for item in DatasetFolder(tmp_path).items("mmlu")] == ["mmlu_0", "mmlu_1"]

    shards[1].write_bytes(shards[1].read_bytes()[:-40])
    with pytest.raises(ScorerError, match=r"00001-of-00002\.parquet is not a readable parquet"):
        DatasetFolder(tmp_path).items("mmlu")

    shards[1].unlink()
    with pytest.raises(ScorerError, match="only 1 of its 2 parquet shards"):
        DatasetFolder(tmp_path).items("mmlu")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"id": "mml', r"Line 3 of .*test\.jsonl is not a complete JSON object"),
        (b"[1]", "Line 3 of .* is not a complete JSON object"),
        (b'{"id": "caf\xe9"}', "Line 3 of .* is not valid UTF-8"),
        (b'{"id": "x"}', "Line 3 of .*: Row x has a bad 'answer_type' column"),
    ],
)
def test_a_damaged_line_is_named(write_lines, item_row, line, cause):
    file = write_lines("mmlu/test.jsonl", [item_row])
    file.write_bytes(file.read_bytes() + b"\n" + line)
    with pytest.raises(ScorerError, match=cause):
        folder_of(file).items("mmlu")


def test_duplicate_ids_and_empty_files(write_lines, item_row):
    with pytest.raises(ScorerError, match=r"Line 2 of .* repeats the id mmlu_0000"):
        folder_of(write_lines("mmlu/test.jsonl", [item_row, item_row])).items("mmlu")
    with pytest.raises(ScorerError, match="holds no rows"):
        folder_of(write_lines("mmlu/test.jsonl", [])).items("mmlu")


def test_not_a_dataset(tmp_path, write_lines):
    file = write_lines("other/test.jsonl", [])
    for path, cause in [
        (tmp_path / "absent", "does not exist"),
        (file, "is not a folder"),
        (file.parents[1], "holds none of the benchmark's configs"),
    ]:
        with pytest.raises(ScorerError, match=cause):
            DatasetFolder(path)


def test_the_borrowed_sets_in_the_hub_layout():
    folder = DatasetFolder(shared("data/lvw-standin"))
    sizes = {"gsm8k": 200, "mmlu": 228, "mmlu_pro": 140, "truthfulqa": 150, "ifeval": 200}
    assert {config: len(folder.items(config)) for config in sizes} == sizes
