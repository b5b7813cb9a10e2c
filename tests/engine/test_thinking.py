import pytest

from lvwb_tui.engines.thinking import KNOWN_MARKERS, THINK, ThoughtSplitter, find_markers


@pytest.mark.parametrize("size", [1, 2, 5, 99])
@pytest.mark.parametrize(
    ("start", "reply", "expected"),
    [
        ({}, " B", ("none", "", " B")),
        ({}, "", ("none", "", "")),
        ({}, "<thi", ("none", "", "<thi")),
        ({}, "<thing>", ("none", "", "<thing>")),
        ({}, "\n<think>\na < b\n</think>\n\nB c", ("closed", "a < b", "B c")),
        ({}, "<think></think>", ("closed", "", "")),
        ({}, "<think>Answer: B</thi", ("open", "Answer: B</thi", "")),
        ({}, "Use <think> tags</think>", ("none", "", "Use <think> tags</think>")),
        ({"opened": True}, "hm</think> B</think>", ("closed", "hm", "B</think>")),
        ({"opened": True}, "Answer: B", ("open", "Answer: B", "")),
        ({"prefill": "<think>So"}, " hm</think>B", ("closed", "hm", "B")),
        ({"prefill": "Answer:"}, " <think>", ("none", "", " <think>")),
        ({"opened": True, "prefill": "hm</think>Answer:"}, " B", ("closed", "", " B")),
    ],
)
def test_a_reply_parts_the_same_however_it_arrives(size, start, reply, expected):
    splitter = ThoughtSplitter(THINK, **start)
    parts = [p for at in range(0, len(reply), size) for p in splitter.feed(reply[at : at + size])]
    parts += splitter.feed("", last=True)
    assert (splitter.thought, splitter.reasoning, splitter.text) == expected
    assert "".join(text for text, thinking in parts if thinking).strip() == splitter.reasoning
    assert "".join(text for text, thinking in parts if not thinking) == splitter.text


@pytest.mark.parametrize("markers", KNOWN_MARKERS, ids=lambda markers: ascii(markers.opener))
def test_each_family_is_found_in_a_template_or_a_vocabulary(markers):
    assert find_markers(f"{{{{ '{markers.closer}' }}}}", lambda _: False) == markers
    assert find_markers("", lambda text: text == markers.closer) == markers


def test_the_template_outranks_the_vocabulary():
    assert find_markers("[THINK]", lambda text: text == "</think>").opener == "[THINK]"
    assert find_markers("", lambda _: False) is None


@pytest.mark.parametrize(
    ("prompt", "closed"),
    [
        ("a\n<think>\n", "a\n<think>\n\n</think>\n\n"),
        ("a<think>", "a<think></think>"),
        ("a<think></think>\n", "a<think></think>\n"),
        ("Is <think> a tag?\n", "Is <think> a tag?\n"),
    ],
)
def test_only_a_thought_left_open_is_closed(prompt, closed):
    assert THINK.close(prompt) == closed
