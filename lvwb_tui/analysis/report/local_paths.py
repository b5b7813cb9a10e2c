"""Keeps this machine's folders out of a page that will be sent to someone else."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from lvwb_tui import paths
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.verdicts.more import plan_of
from lvwb_tui.plan import OPTIONS

# The folders of an absolute path, up to its last name. An address has none, since it follows ":/".
_FOLDERS = re.compile(r"""(?<![^\s'"(=,`])(?:~|[A-Za-z]:)?[/\\](?:[^\s/\\'"]+[/\\])+(?=\S)""")


class PathRemover:
    def __init__(self, runs: Sequence[LoadedRun]) -> None:
        named = (PurePath(text) for run in runs for text in _named_by(run))
        self._names = {str(path): path.name for path in named if path.is_absolute() and path.name}
        for folder, name in ((Path.home(), "~"), (paths.home(), "LVWB_HOME")):
            if folder.name:
                self._names.setdefault(str(folder), name)
        longest_first = sorted(self._names, key=len, reverse=True)
        self._known = re.compile(rf"(?<![\w/.])(?:{'|'.join(map(re.escape, longest_first))})(?!\w)")

    def known(self, text: str) -> str:
        """Shorten the paths that these runs used. Others may be part of a question or a reply."""
        return self._known.sub(lambda found: self._names[found[0]], text)

    def every(self, text: str) -> str:
        """Shorten every path to its last name, in text that lvwb or an engine wrote."""
        return _FOLDERS.sub("", self.known(text))


def _named_by(run: LoadedRun) -> Iterator[str]:
    model = run.result.model
    yield from (model.input, model.file, model.converted_from, str(run.path or ""))
    if plan := plan_of(run):
        yield plan.model
        yield from (str(getattr(plan, name)) for name, option in OPTIONS.items() if option.path)
