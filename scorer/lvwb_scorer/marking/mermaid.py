"""The careful reading of a Mermaid flowchart: every statement must parse, and chains count."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field

from lvwb_scorer.items import Item
from lvwb_scorer.marking.text import normalise, quoted
from lvwb_scorer.marking.verdict import Verdict, no_answer

_HEADER = re.compile(
    r"^[ \t]*+(?:`{1,3}(?:mermaid)? *)?(?:flowchart|graph)"
    r"(?:[ \t]+(?:TD|TB|LR|RL|BT)\b|(?=[ \t]*+$))",
    re.MULTILINE,
)
_STATEMENT = re.compile(r'(?:"[^"]*+"|\[[^\[\]]*+\]|[^;])++')
_DIRECTIVE = re.compile(
    r"(?:style|classDef|class|click|linkStyle|direction) +\w|acc(?:Title|Descr)"
)
_BRACKETS = (
    ("(((", ")))"), ("((", "))"), ("([", "])"), ("[[", "]]"), ("[(", ")]"), ("{{", "}}"),
    ("[/", "/]"), ("[\\", "\\]"), ("[/", "\\]"), ("[\\", "/]"),
    ("[", "]"), ("(", ")"), ("{", "}"), (">", "]"),
)  # fmt: skip
# Brackets and quotes may appear in a label only if the whole label is quoted.
_LABEL = r' *+"[^"]*+" *+|[^\[\](){}"]+?'
_SHAPES = "|".join(f"{re.escape(a)}({_LABEL}){re.escape(b)}" for a, b in _BRACKETS)
_NODE = re.compile(rf"\s*+(\w++(?:[-.]\w++)*+)(?: *+(?:{_SHAPES}))?(?::::\w++)?\s*+")
_LINK = re.compile(
    r"(?P<both><)?(?:-{2,}+>|={2,}+>|-\.++->?|-{3,}+|={3,}+|(?:--|==)[ox](?= )|(?P<hidden>~{3,}+)"
    r"|--[^->]++-{2,}+>?|==[^=>]++={2,}+>?|-\.[^.>]++\.->?)(?:\s*+\|[^|]*+\|)?"
)


@dataclass
class _Chart:
    labels: dict[str, str] = field(default_factory=dict)
    links: list[tuple[set[str], set[str]]] = field(default_factory=list)  # each to each
    open_subgraphs: int = 0

    def lacks(self, edges: list[list[str]]) -> list[list[str]]:
        nodes = {node for link in self.links for end in link for node in end}
        names = {node: normalise(self.labels.get(node, node)) for node in nodes}
        drawn = [[{names[node] for node in end} for end in link] for link in self.links]
        missing = []
        for edge in edges:
            source, target = map(normalise, edge)
            if not any(source in sources and target in targets for sources, targets in drawn):
                missing.append(edge)
        return missing

    def add_line(self, line: str) -> bool:
        """Whether the line is valid."""
        statements = map(str.strip, _STATEMENT.findall(line.partition("%%")[0]))
        return all(self._add(statement) for statement in statements if statement)

    def _add(self, statement: str) -> bool:
        if statement == "end":
            self.open_subgraphs -= 1
            return self.open_subgraphs >= 0
        if re.match(r"subgraph\b", statement):
            self.open_subgraphs += 1
            return True
        if _DIRECTIVE.match(statement):
            return True
        sources, position = self._nodes(statement, 0)
        while sources and (link := _LINK.match(statement, position)):
            targets, position = self._nodes(statement, link.end())
            if not link["hidden"]:
                self.links.append((sources, targets))
            if link["both"]:
                self.links.append((targets, sources))
            sources = targets
        return bool(sources) and position == len(statement)

    def _nodes(self, statement: str, position: int) -> tuple[set[str], int]:
        """Reads one node, or several joined by `&`. The set is empty if they do not parse."""
        nodes = set()
        # A lower-case "end" is a keyword, and breaks the chart when it names a node.
        while (node := _NODE.match(statement, position)) and node[1] != "end":
            nodes.add(node[1])
            if label := next(filter(None, node.groups()[1:]), None):
                self.labels[node[1]] = label
            if not statement.startswith("&", node.end()):
                return nodes, node.end()
            position = node.end() + 1
        return set(), position


def mark_careful(item: Item, text: str, cut_off: bool) -> Verdict:
    text = text.replace("\r\n", "\n")
    headers = list(_HEADER.finditer(text))
    if not headers:
        return no_answer(cut_off, 'The reply has no line such as "flowchart TD" to open a chart.')
    fences = [fence.end() for fence in re.finditer("```", text)]
    in_fences = (h for h in headers if bisect_right(fences, h.end()) % 2)
    header = (fenced := next(in_fences, None)) or headers[0]
    body, closed, _ = text[header.end() :].partition("```")
    unfinished = cut_off and not closed
    chart = _Chart()
    if invalid := _fill(chart, body.split("\n"), bool(fenced), unfinished):
        return Verdict("wrong", f"The line {quoted(invalid)} is not valid Mermaid.")
    wanted = item.meta.get("edges") or []
    missing = chart.lacks(wanted)
    if (missing or chart.open_subgraphs) and unfinished:
        return Verdict("out_of_budget", "The reply was cut off before the chart was complete.")
    if missing:
        source, target = map(quoted, missing[0])
        return Verdict("wrong", f"The chart has no edge from {source} to {target}.")
    if chart.open_subgraphs:
        return Verdict("wrong", 'A subgraph is never closed with "end".')
    if not wanted:
        return Verdict("wrong", "The item lists no edges to look for.")
    return Verdict("right", "The chart is valid and has every required edge.")


def _fill(chart: _Chart, lines: list[str], fenced: bool, unfinished: bool) -> str:
    """Adds the lines to the chart, and returns the first invalid one."""
    for number, line in enumerate(lines, start=1):
        if chart.add_line(line) or (unfinished and number == len(lines)):
            continue
        # Without a fence, the chart ends where the prose begins.
        is_prose = not re.search(r"--|->|==|\[", line) or re.fullmatch(r"\w+ \w+ .*[.:!]", line)
        return "" if is_prose and not fenced else line
    return ""
