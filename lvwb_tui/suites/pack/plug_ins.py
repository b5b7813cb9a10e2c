"""Records which plug-ins mark a pack's cases: on its board, and with each reply."""

from collections.abc import Sequence

from msgspec.structs import replace

from lvwb_tui.evaluators import registry
from lvwb_tui.evaluators.plug_ins import package
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.records import Board, Prediction
from lvwb_tui.suites.pack.cases import Case

_PLUG_IN = "plug_in"


def with_plug_ins(board: Board, cases: Sequence[Case]) -> Board:
    """Move a board by its plug-ins' packages and versions, since another may mark otherwise."""
    if not (used := sorted({registry.provider(case.evaluator) for case in cases} - {""})):
        return board
    title = f"{board.title} · marked by {', '.join(used)}"
    return replace(board, id=fingerprint(board.id, used, length=12), title=title)


def plug_in_details(case: Case) -> dict[str, str]:
    return {_PLUG_IN: provider} if (provider := registry.provider(case.evaluator)) else {}


def lacks_its_plug_in(prediction: Prediction) -> bool:
    """Tell whether a plug-in marked a reply, and that version of it is no longer installed."""
    marked_by = prediction.details.get(_PLUG_IN)
    return bool(marked_by) and marked_by != registry.provider(prediction.type)


def plug_in_notices(cases: Sequence[Case]) -> list[str]:
    """Name each plug-in that is ignored because it claims the name of a built-in evaluator."""
    return [
        f"The evaluator {name} of {package(point)} is not used, since lvwb has one of that name."
        for name in sorted({case.evaluator for case in cases})
        if registry.is_reserved(name)
        for point in registry.installed().get(name, ())
    ]
