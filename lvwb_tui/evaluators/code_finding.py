"""Finds the Python in a reply, among prose, examples of use and their output."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator

_FENCE = re.compile(r"(?P<before>[^`]*)`{3,} *(?P<language>[\w+#.-]*) *")
_LANGUAGES = ("", "py", "py3", "python", "python3")
_DEFINITION = re.compile(
    r"^(?:(?:async +)?def +\w+ *[(\[]|class +\w+ *[:(\[]|\w+ *= *lambda\b)", re.M
)
_IMPORT = r"(?:import +[\w.]+(?: *,.*| +as .*| *(?:#.*)?)$|from +[\w.]+ +import\b)"
_START = re.compile(rf"{_DEFINITION.pattern}|^{_IMPORT}|^@\w|^\w+ *= *\S", re.M)
_FUTURE = re.compile(r"^from __future__ import .*\n", re.M)


def parsed(code: str) -> ast.Module | SyntaxError:
    """Parse code without running it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error))


def find_code(reply: str, stub: str = "") -> str:
    """Return the reply's code, or an empty string. `stub` is the code that it was to complete."""
    reply = reply.replace("\r\n", "\n")
    blocks = list(_blocks(reply))
    closed = [textwrap.dedent(text) for text, is_closed in blocks if is_closed]
    if any(map(_DEFINITION.search, closed)):
        wanted = [text for text in closed if _DEFINITION.search(text) or _only_imports(text)]
        return _after(stub, "\n".join(wanted))
    # Code may stand before a fence that holds only an example.
    texts = [*(textwrap.dedent(text) for text, _ in blocks), reply]
    defining = next(filter(_DEFINITION.search, texts), "")
    text = blocks[0][0] if blocks else reply
    if stub and not defining:
        return _completed(stub, text)
    if not (start := _START.search(text := defining or textwrap.dedent(text))):
        return ""
    whole = isinstance(parsed(text), ast.Module)
    return _after(stub, text if whole else _without_closing_prose(text[start.start() :]))


def _blocks(reply: str) -> Iterator[tuple[str, bool]]:
    """Yield the text of each fenced block of Python, and whether its fence was closed."""
    language: str | None = None
    lines: list[str] = []
    for line in reply.split("\n"):
        fence = _FENCE.fullmatch(line.rstrip())
        if language is None:
            if fence:
                language, lines = fence["language"].lower(), []
        elif fence and not fence["language"]:
            if language in _LANGUAGES:
                yield "\n".join([*lines, fence["before"]]), True
            language = None
        else:
            lines.append(line)
    if language in _LANGUAGES and any(lines):
        yield "\n".join(lines), False


def _only_imports(text: str) -> bool:
    return all(re.match(_IMPORT, line) for line in text.split("\n") if line.strip())


def _without_closing_prose(text: str) -> str:
    """Cut at the first line that is not Python, if it stands at the margin and is no definition."""
    lines = text.split("\n")
    if isinstance(error := parsed(text), SyntaxError) and 1 < (error.lineno or 0) <= len(lines):
        place = (error.lineno or 0) - 1
        if not (lines[place][:1].isspace() or _START.match(lines[place])):
            return "\n".join(lines[:place])
    return text


def _after(stub: str, code: str) -> str:
    """Put the stub first, for its imports and helpers. The reply's definitions replace its own."""
    if not stub:
        return code
    if isinstance(parsed(stub), SyntaxError):  # it ends in a signature with no docstring
        stub = f"{stub.rstrip()}\n    pass"
    return "".join([*_FUTURE.findall(code), stub, "\n", _FUTURE.sub("", code)])


def _completed(stub: str, body: str) -> str:
    """Join a function's body to its stub. The body's first line may have lost its indent."""
    for form in (textwrap.indent(textwrap.dedent(body), "    "), f"    {body.lstrip()}"):
        code = f"{stub.rstrip()}\n{form}"
        if body.strip() and isinstance(parsed(code), ast.Module):
            return code
    return ""
