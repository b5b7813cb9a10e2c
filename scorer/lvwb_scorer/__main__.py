"""`python -m lvwb_scorer FILE [--data DIR]` prints a run's scores as JSON."""

import argparse
import json
import sys
from collections.abc import Sequence

from lvwb_scorer.errors import ScorerError
from lvwb_scorer.rescoring import rescore


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m lvwb_scorer", description="Score a run again from its predictions."
    )
    parser.add_argument(
        "file", metavar="FILE", help="a .predictions.jsonl file, or the result .json beside it"
    )
    parser.add_argument(
        "--data", metavar="DIR", help="the dataset folder, for lines that do not hold their item"
    )
    options = parser.parse_args(arguments)
    try:
        report = rescore(options.file, options.data)
    except ScorerError as error:
        print(error, file=sys.stderr)
        return 1
    print(json.dumps(report, indent=2))
    return 0


if __name__ == "__main__":
    sys.exit(main())
