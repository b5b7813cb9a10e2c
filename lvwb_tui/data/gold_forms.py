"""Finds the answers in a cell that holds more: a worked solution, or a list with semicolons."""

import re

_LIST_COLUMNS = ("correctanswers", "acceptedanswers", "acceptableanswers")  # as in TruthfulQA
_BOX = re.compile(r"\\(?:boxed|fbox)(?: *\{| +([^\s$]+))")


def listed_answers(key: str, text: str) -> list[str]:
    """Split a cell such as `Bats can see; No`, if its column's name says that it lists answers."""
    if key not in _LIST_COLUMNS:
        return [text]
    return [part.strip() for part in text.split(";")] if ";" in text else [text]


def boxed_answer(solution: str) -> str:
    """Return what a worked solution has in its last `\\boxed{}`, or else the whole text."""
    if not (boxes := list(_BOX.finditer(solution))):
        return solution
    box, depth = boxes[-1], 1
    if box[1]:
        return box[1].rstrip(".")
    for brace in re.compile(r"\\.|[{}]").finditer(solution, box.end()):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            has_working = re.search(r"\w", solution[: box.start()] + solution[brace.end() :])
            inside = solution[box.end() : brace.start()].strip()
            return inside if has_working and inside else solution
    return solution
