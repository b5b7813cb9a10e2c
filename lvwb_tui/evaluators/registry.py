"""Finds evaluators by name, among the entry points of lvwb and of installed packages."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from lvwb_tui.evaluators import plug_ins
from lvwb_tui.evaluators.base import Evaluator

GROUP = "lvwb.evaluators"
# pyproject.toml declares these too, but an editable install keeps the metadata of its first day.
BUILT_IN = {
    "text_contains": "lvwb_tui.evaluators.builtin:TEXT_CONTAINS",
    "text_match": "lvwb_tui.evaluators.builtin:TEXT_MATCH",
    "regex_match": "lvwb_tui.evaluators.builtin:REGEX_MATCH",
    "structural_count": "lvwb_tui.evaluators.builtin:STRUCTURAL_COUNT",
    "json_contains": "lvwb_tui.evaluators.builtin:JSON_CONTAINS",
    "tool_call": "lvwb_tui.evaluators.builtin:TOOL_CALL",
    "code_compiles": "lvwb_tui.evaluators.builtin:CODE_COMPILES",
    "html_valid": "lvwb_tui.evaluators.builtin:HTML_VALID",
    "unit_test": "lvwb_tui.evaluators.code_tests:UNIT_TEST",
    "programmatic": "lvwb_tui.evaluators.code_tests:PROGRAMMATIC",
    "llm_judge": "lvwb_tui.evaluators.rubric:LLM_JUDGE",
}
NOT_RUN = {
    "binary_exists": "no engine writes files",
    "perceptual_clip": "lvwb takes only text from a model",
}
# The pack suite runs these itself, since they take more than one reply's text.
OF_THE_SUITE = ("agentic_file_check", "performance")


def names() -> list[str]:
    """List every evaluator, without importing any."""
    return [*BUILT_IN, *sorted(filter(is_plug_in, installed()))]


def is_reserved(name: str) -> bool:
    return name in BUILT_IN or name in NOT_RUN or name in OF_THE_SUITE


def is_plug_in(name: str) -> bool:
    return not is_reserved(name) and name in installed()


def provider(name: str) -> str:
    """Return the package and version of a plug-in, or an empty string for any other name."""
    return " and ".join(map(plug_ins.package, installed()[name])) if is_plug_in(name) else ""


@cache
def find(name: str) -> Evaluator | None:
    """Import the evaluator of that name. The name is only ever a key, never an import path."""
    if name in BUILT_IN:
        built_in: Evaluator = EntryPoint(name, BUILT_IN[name], GROUP).load()
        return built_in
    return plug_ins.load(installed()[name]) if is_plug_in(name) else None


@cache
def installed() -> Mapping[str, list[EntryPoint]]:
    """Return the entry points of other packages, by name."""
    found: dict[str, list[EntryPoint]] = {}
    for point in sorted(entry_points(group=GROUP), key=plug_ins.package):
        if not (point.dist and point.dist.name == "lvwb"):
            found.setdefault(point.name, []).append(point)
    return found
