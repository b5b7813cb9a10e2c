import hashlib
import json

from lvwb_tui.suites.lvw.builtin import SPLITS, WORKFLOWS, decide_rows, generated_rows

PINNED = "a6bf7ca8ba1b1297619b1a312abcce3d573436a211639511f64a1d713d8010f1"


def test_the_content_has_not_changed():
    rows = [decide_rows(workflow, split) for workflow in WORKFLOWS for split in SPLITS]
    rows += [generated_rows(), generated_rows(-12)]
    assert hashlib.sha256(json.dumps(rows).encode()).hexdigest() == PINNED, (
        "A built-in item changed, so users' earlier runs will rank on another board. "
        "Pin the new digest only if that is intended."
    )
