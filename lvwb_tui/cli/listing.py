"""Commands that list what can be run."""

from pathlib import Path

from lvwb_tui.cli.flags import Json, PromptFlags, build_plan, given_flags
from lvwb_tui.cli.output import note, print_json, print_table, say
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import expand
from lvwb_tui.formatting import NOTHING, byte_size, parameter_count
from lvwb_tui.metrics import RIGHT
from lvwb_tui.plan import DEFAULTS, command_line


def models(*folders: Path, local: bool = False, json: Json = False) -> None:
    """List the models that you can run by name, or those on this disk.

    Parameters
    ----------
    folders
        Look for models in these folders too. Implies --local.
    local
        List what is in the Hub cache, LM Studio, llama.cpp, Ollama and your added folders.
    """
    if local or folders:
        _list_local(folders, json)
    else:
        _list_presets(json)


def tasks(
    *,
    suite: str = DEFAULTS.suite,
    data: str = "",
    columns: str = "",
    data_options: str = "",
    flags: PromptFlags | None = None,
    json: Json = False,
) -> None:
    """List what a benchmark asks, or show how your own file will be read.

    Parameters
    ----------
    suite
        The benchmark. Default: lvw.
    data
        Show what lvwb understands of this file, folder or Hub dataset.
    columns
        Which columns hold what, such as question=Prompt,answer=Gold.
    data_options
        How to read the data: KEY=VALUE for type, answers, decimal, encoding, config, split.
    """
    from dataclasses import asdict

    from msgspec import to_builtins

    from lvwb_tui.suites.registry import find_suite

    found = find_suite(suite)
    if (given := given_flags(flags)) or data or columns or data_options:
        from lvwb_tui.cli.data_report import show_data

        given |= {"suite": suite, "data": data, "columns": columns, "data_options": data_options}
        show_data(build_plan("", given), as_json=json)
        return
    if json:
        tracks = [asdict(track) for track in found.tracks]
        choices = {"tracks": tracks, "profiles": found.profiles, "data": found.data}
        print_json(
            {"suite": found.name, **choices, "published": to_builtins(found.hooks().published())}
        )
        return
    print_table(["Track", "What it measures"], [[t.name, t.description] for t in found.tracks])
    say()
    sets = []
    for name in found.sets():
        holders = [track for track in found.tracks if name in track.sets]
        sets.append([name, ", ".join(track.name for track in holders), holders[0].sets[name]])
    print_table(["Set", "Tracks", "What it asks"], sets)
    say()
    print_table(["Profile", "What it is for"], found.profiles.items())
    say()
    print_table(["--data", "What it is"], [[n or "(default)", d] for n, d in found.data.items()])
    if published := found.hooks().published():
        say()
        rows = [[name, *score.shown(RIGHT)] for name, score in published.items()]
        print_table(["For reference", "Score", "Likely range"], rows)


def _list_presets(as_json: bool) -> None:
    from lvwb_tui.models.presets import model_presets
    from lvwb_tui.store.preferences import find_user_preset, user_preset_names

    fields = ("name", "repo", "subfolder", "kind", "mode", "weights", "description", "sees")
    built_in = [{field: getattr(preset, field) for field in fields} for preset in model_presets()]
    saved = []
    for name in user_preset_names():
        try:
            if plan := find_user_preset(name):
                saved.append({"name": name, "command": command_line(plan)})
        except LvwbError as problem:
            note(f"Skipped: {problem}")
    if as_json:
        print_json({"presets": built_in, "user_presets": saved})
        return
    shown = ("name", "repo", "weights", "kind", "mode")
    header = ["Preset", "Repo", "Weights", "Kind", "Mode", "Sees"]
    rows = [[*(preset[field] for field in shown), _yes(preset["sees"])] for preset in built_in]
    print_table(header, rows)
    if saved:
        say()
        print_table(["Your preset", "Runs"], [list(preset.values()) for preset in saved])


def _yes(is_so: bool) -> str:
    return "yes" if is_so else NOTHING


def _list_local(folders: tuple[Path, ...], as_json: bool) -> None:
    from lvwb_tui.models.discovery import discover_models
    from lvwb_tui.run.plans import with_model
    from lvwb_tui.store.preferences import load_preferences

    for folder in folders:
        if not expand(folder).is_dir():
            raise LvwbError(f"{folder} is not a folder.", "Name a folder that holds models.")
    found = list(discover_models([*folders, *map(Path, load_preferences().folders)]))
    commands = [command_line(with_model(DEFAULTS, model.choice)) for model in found]
    pairs = list(zip(found, commands, strict=True))
    if as_json:
        fields = ("name", "source", "quant", "size_bytes", "params", "thinking", "sees", "problem")
        print_json([{f: getattr(m, f) for f in fields} | {"command": c} for m, c in pairs])
    elif found:
        rows = [
            [
                model.name,
                model.quant or NOTHING,
                parameter_count(model.params),
                byte_size(model.size_bytes),
                _yes(model.sees),
                model.source,
                model.problem or command,
            ]
            for model, command in pairs
        ]
        print_table(["Model", "Weights", "Params", "Size", "Sees", "Found in", "To run it"], rows)
    else:
        say("No models were found on this disk. `lvwb models` lists some to download.")
