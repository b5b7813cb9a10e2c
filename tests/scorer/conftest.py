import json

import pytest


@pytest.fixture
def case_row():
    """A row as the dataset stores it: JSON columns as text, and `false` listed before `true`."""
    questions = {
        "eats_now": {
            "type": "noul",
            "instructions": "It eats.",
            "criteria": {"false": "n", "true": "y"},
        },
        "move": {
            "type": "choice",
            "instructions": "Where?",
            "criteria": {"up": "9", "left": "9", "down": None},
        },
        "risk": {"type": "score", "instructions": "How risky?", "criteria": ["low", "mid", "high"]},
    }
    gold = {
        "eats_now": {"label": "false", "probabilities": {"false": 0.75, "true": 0.25}},
        "move": {"label": "left", "probabilities": {"down": 0.1, "left": 0.45, "up": 0.45}},
        "risk": {"label": "0", "probabilities": {"0": 0.6, "1": 0.3, "2": 0.1}},
    }
    return {
        "id": "spot_snake_test_0000",
        "workflow": "spot_snake",
        "state": json.dumps("The board is 8 × 8."),
        "questions": json.dumps(questions),
        "gold": json.dumps(gold),
    }


@pytest.fixture
def item_row():
    return {
        "id": "mmlu_0000",
        "config": "mmlu",
        "prompt": "Which metal\u2028is liquid at 20 °C?",
        "choices": ["Iron", "Mercury"],
        "answer": "B",
        "answer_type": "mc",
        "meta": '{"subject": "chemistry"}',
    }


@pytest.fixture
def write_lines(tmp_path):
    def write(name, rows):
        path = tmp_path / "mes données [1]" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        path.write_bytes(text.encode())
        return path

    return write
