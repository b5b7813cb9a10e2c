import pytest

from lvwb_tui.data.dataset import OwnDataset
from lvwb_tui.data.options import parse_options
from lvwb_tui.data.table_files import read_table


@pytest.fixture
def opened(tmp_path):
    def opened(content, data_options="", columns=""):
        path = tmp_path / "quiz.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        options = parse_options(columns, data_options)
        return OwnDataset(read_table(path, options), options)

    return opened


@pytest.fixture
def read(opened):
    def read(*arguments, **named):
        items = opened(*arguments, **named).items("questions")
        return [(i.prompt, i.choices, i.answer, i.answer_type) for i in items]

    return read
