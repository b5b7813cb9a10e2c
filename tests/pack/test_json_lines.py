import json

import pytest
import yaml

from lvwb_tui import LvwbError, paths
from lvwb_tui.files import collected_notices
from lvwb_tui.suites.pack.cases import open_pack


def cases(path):
    return [one.case for one in open_pack(str(path)).cases]


def test_json_lines_give_the_same_cases_as_yaml(tmp_path):
    starter = paths.bundled("presets/starter-pack.yaml")
    lines = map(json.dumps, yaml.safe_load(starter.read_text(encoding="utf-8")))
    (tmp_path / "pack.jsonl").write_bytes("\r\n\r\n".join(lines).encode("utf-8-sig"))
    assert cases(tmp_path) == cases(starter)


def test_numbers_stay_as_written_and_only_a_newline_ends_a_line(tmp_path):
    line = '{"id": 7, "prompt": "a\u2028b\\ud800", "expected": [1.10, true]}'
    (tmp_path / "pack.jsonl").write_text(line, encoding="utf-8")
    (case,) = cases(tmp_path)
    assert (case.id, case.prompt, case.expected) == ("7", "a\u2028b\ufffd", ["1.10", "true"])


def test_each_wrong_line_is_named(tmp_path):
    lines = {
        '{"id": "a", "prompt": "x",}': "this is not JSON",
        "[1]": "a case must be an object",
        '{"id": "b", "id": "c"}': "id is given twice",
        '{"id": "d", "prompt": "x", "max_tokens": 0}': "max_tokens is wrong",
        "[" * 100_000: "it is nested too deeply",
        "1" * 5000: "a number has too many digits",
    }
    (path := tmp_path / "pack.jsonl").write_text("\n".join(["", *lines]))
    with pytest.raises(LvwbError) as raised:
        cases(path)
    for number, what in enumerate(lines.values(), 2):
        assert f"pack.jsonl:{number}: {what}" in raised.value.cause


def test_too_many_values_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("lvwb_tui.suites.pack.documents.MAX_VALUES", 8)
    (tmp_path / "pack.jsonl").write_text('{"id": "a", "prompt": "x"}\n' * 3)
    with pytest.raises(LvwbError, match="jsonl:2: the file holds more than 8 keys"):
        cases(tmp_path)


def test_a_log_beside_a_yaml_pack_is_left_out_with_a_notice(tmp_path):
    (tmp_path / "pack.yaml").write_text("{id: a, prompt: x, expected: y}")
    (tmp_path / "log.jsonl").write_text('{"level": "info"}')
    with collected_notices() as notices:
        assert [case.id for case in cases(tmp_path)] == ["a"]
    assert ["log.jsonl is left out" in notice for notice in notices] == [True]
