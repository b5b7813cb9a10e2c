import pytest

from lvwb_tui.evaluators.tool_calls import first_call
from lvwb_tui.suites.pack.cases import Case
from lvwb_tui.suites.pack.marking import judge

CALL = '<tool_call>{"name": "f", "arguments": {"city": "Oslo", "n": 1}}</tool_call>'


@pytest.mark.parametrize(
    ("evaluator", "expected", "options", "good", "bad"),
    [
        ("text_contains", ["ab", "CD"], {}, "cd AB", "ab <think>cd</think>"),
        ("text_contains", None, {"expected_keywords": list("abc"), "min_matches": 2}, "ca", "c"),
        ("text_contains", "Paris", {"must_not_match": "London"}, "Paris", "Paris or London"),
        ("tool_call", {"tool": "f"}, {}, '<tool_call>{"name": "f"}</tool_call>', '{"name": "f"}'),
        ("text_match", "Yes ", {}, " yES\n", "Yes."),
        ("regex_match", "a.b", {"must_not_match": ["z"]}, "xA\nB", "a-b z"),
        ("structural_count", 2, {}, "a\n \nb\n", "a"),
        ("structural_count", 2, {"unit": "sentence"}, "A... B?! ", "A. B. C"),
        ("structural_count", 2, {"unit": "stanza"}, "a\nb\n\n\nc", "a\nb"),
        ("structural_count", 2, {"unit": "word", "op": "<="}, "a", ""),
        (
            "json_contains",
            {"a": 1, "b": "*"},
            {},
            'So:\n```json\n{"a":1,"b":null}\n```',
            '{"a":true,"b":1}',
        ),
        (
            "tool_call",
            {"tool": "f", "args_contains": {"x": "oslo"}},
            {},
            CALL,
            CALL.replace('"f"', '"g"') + CALL,
        ),
        ("tool_call", {"args_json": {"n": 1, "city": "Oslo"}}, {}, CALL, CALL.replace("1", "2")),
        ("tool_call", None, {}, CALL, '{"name": "f", "description": "", "parameters": {}}'),
        ("code_compiles", "def", {}, "Here:\n```\ndef f(): raise SystemExit\n```", "def f("),
        ("html_valid", ["p", "b"], {}, "<P><b>", "<p>"),
    ],
)
def test_each_evaluator_passes_and_fails(evaluator, expected, options, good, bad):
    case = Case(id="x", evaluator=evaluator, expected=expected, metadata=options)
    assert (judge(case, good).passed, judge(case, bad).passed) == (True, False)


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        'Sure {x}. {"name": "f", "parameters": {"city": "Oslo", "n": 1}}',
        '[TOOL_CALLS][{"name": "f", "arguments": "{\\"city\\": \\"Oslo\\", \\"n\\": 1}"}]',
        '[TOOL_CALLS]f[ARGS]{"city": "Oslo", "n": 1}',
        "<function=f>\n<parameter=city>\nOslo\n</parameter>\n<parameter=n>\n1\n</parameter></function>",
        '<|tool_call_start|>[f(city="Oslo", n=1)]<|tool_call_end|>',
        "<start_function_call>call:f{city:<escape>Oslo<escape>,n:1}<end_function_call>",
    ],
)
def test_a_call_is_found_in_each_form(text):
    assert first_call(text) == ("f", {"city": "Oslo", "n": 1})


def test_a_call_is_never_run(tmp_path):
    assert first_call(f"[f(x=open({str(tmp_path / 'made')!r}, 'w'))]") is None
    assert not (tmp_path / "made").exists()
