"""Commands about lvwb itself and its files."""

import sys
from pathlib import Path
from typing import Literal

from lvwb_tui.cli.flags import Json, Whole
from lvwb_tui.cli.output import print_json, print_table, say
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import expand
from lvwb_tui.formatting import byte_size, counted
from lvwb_tui.version import __version__


def version_line() -> str:
    from lvwb_tui.official import BENCH, BENCH_VERSION

    return f"lvwb {__version__} ({BENCH} {BENCH_VERSION})"


def version(*, json: Json = False) -> None:
    """Print the program's and the benchmark's version."""
    from lvwb_tui.official import BENCH_VERSION

    if json:
        print_json({"lvwb": __version__, "bench_version": BENCH_VERSION})
    else:
        say(version_line())


def dataset(folder: Path, /, *, seed: Whole = 0, json: bool = False) -> None:
    """Write the built-in data as a dataset that `datasets.load_dataset` reads.

    Parameters
    ----------
    folder
        Where to write it.
    seed
        Draw a fresh `generated` set.
    json
        Print the row counts as JSON.
    """
    from lvwb_tui.suites.lvw.builtin.writer import write_dataset

    counts = write_dataset(expand(folder), seed)
    if json:
        print_json(counts)
    else:
        print_table(["Split", "Rows"], [[name, str(rows)] for name, rows in counts.items()])


def selftest(*, json: Json = False) -> int:
    """Check the scorer and the built-in data, with no model and no network."""
    from lvwb_tui.suites.lvw.selftest import run_checks

    checks = run_checks()
    if json:
        print_json(checks)
    else:
        print_table(
            ["Check", "Result"], [[n, "ok" if ok else "FAILED"] for n, ok in checks.items()]
        )
    return 0 if all(checks.values()) else 1


def doctor(*, json: Json = False) -> int:
    """Show what is installed, accelerated and reachable."""
    from lvwb_tui.cli.doctor import diagnose

    findings = diagnose()
    if json:
        print_json({f.topic: {"state": f.state, "detail": f.detail} for f in findings})
    else:
        print_table(["Check", "State", "Detail"], [[f.topic, f.state, f.detail] for f in findings])
    return int(any(finding.state == "failed" for finding in findings))


def install(extra: str, /, *more: str, json: Json = False) -> None:
    """Install an extra, which is an optional group of packages that a feature needs.

    Parameters
    ----------
    extra
        hf, lm-eval, math, ray, sandbox, video or web.
    more
        Further extras.
    """
    from lvwb_tui import extras

    names = list(dict.fromkeys([extra, *more]))
    extras.install(names, lambda text: print(text, file=sys.stderr, flush=True))
    if json:
        print_json({"installed": names})
    else:
        say(f"Installed: {', '.join(names)}.")


def cache(
    action: Literal["list", "prune"] = "list",
    match: str = "",
    /,
    *,
    conversions: bool = False,
    replies: bool = False,
    media: bool = False,
    json: Json = False,
) -> None:
    """List or prune converted models, stored replies and media. Results are never touched.

    Parameters
    ----------
    action
        list or prune.
    match
        Only models whose name and quant hold this text.
    conversions
        Prune converted models; they are made again when needed.
    replies
        Prune stored replies, apart from those of unfinished runs.
    media
        Prune stored pictures and sound. Saved runs show them again once their data is run.
    """
    from lvwb_tui.cli.cache import list_cache, prune_conversions, prune_media, prune_replies

    if action == "list":
        listed = list_cache(match)
        if json:
            print_json([vars(entry) for entry in listed])
        elif listed:
            rows = [[e.kind, e.model, str(e.count), byte_size(e.size_bytes)] for e in listed]
            print_table(["Kind", "Model", "Count", "Size"], rows)
        else:
            say("Nothing is cached" + (f" for {match!r}." if match else "."))
        return
    if not (conversions or replies or media):
        raise LvwbError("Nothing is chosen to prune.", "Add --conversions, --replies or --media.")
    pictures = {"media": prune_media(match)} if media else {}  # first, since it may refuse
    removed = {
        "conversions": prune_conversions(match) if conversions else 0,
        "replies": prune_replies(match) if replies else 0,
    }
    if json:
        print_json(removed | pictures)
    else:
        files, stored = removed.values()
        counts = [counted(files, "conversion"), counted(stored, "reply")]
        counts += [counted(count, "media file") for count in pictures.values()]
        say(f"Removed {', '.join(counts[:-1])} and {counts[-1]}.")
