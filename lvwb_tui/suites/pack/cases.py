"""Reads a pack's cases, and names each mistake by its file and line."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from lvwb_tui import paths
from lvwb_tui.data.media import Kind, kind_of, named_kind, part_kind
from lvwb_tui.data.sources import LocalData, files_at, resolve_data
from lvwb_tui.errors import LvwbError
from lvwb_tui.evaluators import checking, registry
from lvwb_tui.exchange import Message
from lvwb_tui.files import add_notice, notices_so_far
from lvwb_tui.formatting import counted
from lvwb_tui.records import DataRecord
from lvwb_tui.suites.pack.capabilities import (
    CAPABILITIES,
    MEDIA_KEYS,
    MODALITIES,
    makes_media,
    takes_media,
)
from lvwb_tui.suites.pack.code_formats import as_case
from lvwb_tui.suites.pack.documents import SUFFIXES, Document, Mistake, read_documents
from lvwb_tui.suites.pack.file_tasks import task as file_task
from lvwb_tui.suites.pack.loads import LOAD_KEYS, PERFORMANCE, load_faults

_TEXT_FIELDS = ("id", "category", "difficulty", "prompt", "messages")
_TEXT_METADATA = ("expected_keywords", "must_not_match")
_IGNORED = ("name", "timeout", "weight")
_OPTIONS = (*_TEXT_METADATA, "min_matches", "unit", "op", "tools")
# A document is read as pictures of its pages.
_MODALITIES = {"image": "image_in", "audio": "audio_in", "video": "video_in", "file": "image_in"}


class Case(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: Annotated[str, Meta(min_length=1)]
    category: str = "general"
    dimension: str = "quality"
    difficulty: str = "unspecified"
    requires_modalities: tuple[str, ...] = ()
    requires_capabilities: tuple[str, ...] = ()
    prompt: str = ""
    messages: tuple[Message, ...] = ()
    evaluator: str = "text_contains"
    expected: Any = None
    max_tokens: Annotated[int, Meta(ge=1, lt=2**31)] = 1024
    temperature: Annotated[float, Meta(ge=0, le=100)] = 0.6
    metadata: dict[str, Any] = {}

    @property
    def turns(self) -> tuple[Message, ...]:
        return self.messages or (Message("user", self.prompt),)

    @property
    def is_timed(self) -> bool:
        return PERFORMANCE in (self.dimension, self.evaluator)

    @property
    def tools(self) -> tuple[dict[str, Any], ...]:
        return tuple(self.metadata.get("tools") or ())

    @property
    def required(self) -> list[str]:
        """Its modalities and capabilities, as a manifest names them."""
        tools = ["tool_calling"] if self.tools else []
        return [*self.requires_modalities, *self.requires_capabilities, *tools]


@dataclass(frozen=True)
class Placed:
    """A case, and where it was written."""

    case: Case
    file: Path
    place: str  # as `file:line`
    document: Document
    root: Path  # the pack's folder, within which its media must be


@dataclass(frozen=True)
class Pack:
    cases: Sequence[Placed]
    record: DataRecord
    pinned: str
    doubts: Sequence[str]  # keys that have no effect


def _case_files(path: Path) -> list[Path]:
    """List a pack's files. Beside YAML or JSON, JSON Lines are more often a log or a dataset."""
    files = list(files_at(path, SUFFIXES))
    lines = [file for file in files if file.suffix.lower() == ".jsonl"]
    if not lines or lines == files:
        return files
    add_notice(f"{lines[0]} is left out beside other packs. Give it as --data to run it.")
    return [file for file in files if file not in lines]


def open_pack(data: str) -> Pack:
    starter = paths.bundled("presets/starter-pack.yaml")
    source = resolve_data(data, {"": starter}, "a YAML, JSON or JSON Lines file, or a folder")
    if isinstance(source, LocalData):
        path, record, pinned = source.path, source.record, source.pinned
    else:
        path, record, pinned = starter, DataRecord(source="builtin", name="starter pack"), ""
    cases: dict[str, Placed] = {}
    mistakes, doubts, root = [], [], path if path.is_dir() else path.parent
    for file in _case_files(path):
        for found in read_documents(file):
            if isinstance(found, Document) and "model_id" in found.typed:
                continue  # a manifest, which counts only when --manifest names it
            found = as_case(found) if isinstance(found, Document) else found
            case, own = (None, [found]) if isinstance(found, Mistake) else _read(found)
            if case and isinstance(found, Document):
                doubts += [f"{file}:{line}: {doubt}" for line, doubt in _doubts(found, case)]
                placed = Placed(case, file, f"{file}:{found.line}", found, root)
                if (first := cases.setdefault(case.id, placed)) is not placed:
                    own.append(
                        Mistake(found.lines["id"], f"{first.place} has the id {case.id} too")
                    )
            mistakes += [f"{file}:{mistake.line}: {mistake.what}" for mistake in own]
    if mistakes:
        heading = f"The pack has {counted(len(mistakes), 'mistake')}:"
        cause = "\n".join([heading, *mistakes, *notices_so_far()])  # a notice may explain one
        raise LvwbError(
            cause, "Repair each, and check again with `lvwb tasks --suite pack --data`."
        )
    if not cases:
        raise LvwbError(
            f"{path} holds no cases.", "docs/reference/packs.md shows how to write one."
        )
    return Pack(list(cases.values()), record, pinned, doubts)


def _read(document: Document) -> tuple[Case | None, list[Mistake]]:
    fields, faults = _fields(document), {}
    for field in msgspec.structs.fields(Case):
        try:
            if field.name in fields:
                json.dumps(fields[field.name], allow_nan=False)
                fields[field.name] = msgspec.convert(fields[field.name], field.type, strict=False)
            elif field.required:
                faults[field.name] = "is missing"
        except (msgspec.ValidationError, ValueError) as error:
            faults[field.name] = f"is wrong: {str(error).replace('`', '').replace('$', field.name)}"
    case = None if faults else _with_media(Case(**fields), document)
    own = dict(_faults(case)) if case else faults
    line = document.lines.get("metadata", document.line)
    return case, [
        Mistake(
            document.lines.get(key, line if key in _OPTIONS else document.line), f"{key} {what}"
        )
        for key, what in own.items()
    ]


def _fields(document: Document) -> dict[str, Any]:
    """Return a case's fields. Unknown keys become metadata, where `metadata`'s own entries win."""

    def merged(values: dict[str, Any]) -> dict[str, Any]:
        others = {k: v for k, v in values.items() if k not in (*Case.__struct_fields__, *_IGNORED)}
        return others | own if isinstance(own := values.get("metadata") or {}, dict) else others

    typed, written = document.typed, document.written
    texts = list(_TEXT_FIELDS)
    if checking.expects_text(typed.get("evaluator")):
        texts.append("expected")
    fields = {
        key: written[key] if key in texts else typed[key]
        for key in Case.__struct_fields__
        if typed.get(key) is not None
    }
    if isinstance(fields.get("metadata", {}), dict):
        own = file_task.TEXT_KEYS if typed.get("evaluator") == file_task.FILE_TASK else ()
        as_text = {k: text for k, text in merged(written).items() if k in (*_TEXT_METADATA, *own)}
        fields["metadata"] = merged(typed) | as_text
    if "prompt" in fields:
        fields["prompt"] = text_of(fields["prompt"])
    if isinstance(turns := fields.get("messages"), list):
        fields["messages"] = [
            turn | {"content": text_of(turn.get("content")), "media": ()}
            if isinstance(turn, dict)
            else turn
            for turn in turns
        ]
    return fields


def text_of(content: Any) -> Any:
    """Join the text parts of a message's content. Anything that is not such a list is kept."""
    if not (isinstance(content, list) and all(isinstance(part, dict) for part in content)):
        return content
    texts = [part.get("text") for part in content if not part_kind(part)]
    return "\n".join(texts) if all(isinstance(text, str) for text in texts) else content


def _with_media(case: Case, document: Document) -> Case:
    """Have a case require the modality of each picture, sound or video that it holds."""
    turns = document.typed.get("messages") or ()
    contents = [document.typed.get("prompt"), *(turn.get("content") for turn in turns)]
    kinds = [part_kind(part) for parts in contents if isinstance(parts, list) for part in parts]
    kinds += [kind_of(key, turn[key]) for turn in turns for key in turn if named_kind(key)]
    kinds += [media_under(key, case, document) for key in case.metadata]
    needed = [*case.requires_modalities, *(_MODALITIES[kind] for kind in kinds if kind)]
    return replace(case, requires_modalities=tuple(dict.fromkeys(needed))) if any(kinds) else case


def media_under(key: str, case: Case, document: Document) -> Kind | None:
    """Return the kind of media under an unknown key. `metadata` may name any file as a note."""
    if case.evaluator == file_task.FILE_TASK and key in file_task.KEYS:
        return None
    counts = named_kind(key) or (key in document.lines and key not in _OPTIONS)
    return kind_of(key, case.metadata[key]) if counts else None


def _faults(case: Case) -> Iterator[tuple[str, str]]:
    """Yield each key that keeps the case from running, and what is wrong with it."""
    for key, known in (
        ("requires_modalities", MODALITIES),
        ("requires_capabilities", CAPABILITIES),
    ):
        for name in getattr(case, key):
            if name not in known:
                yield key, f"names {name}, which is none of {', '.join(known)}"
    if case.is_timed:
        yield from load_faults(case.metadata)
    if case.evaluator in registry.NOT_RUN or case.is_timed:
        return
    if not (registry.is_reserved(case.evaluator) or registry.is_plug_in(case.evaluator)):
        yield "evaluator", f"is {case.evaluator}, and not one of {', '.join(registry.names())}"
        return
    has_media = takes_media(case.requires_modalities) or makes_media(case.requires_modalities)
    if not (has_media or any(turn.content.strip() for turn in case.turns)):
        yield "prompt", "is missing"
    if case.evaluator == file_task.FILE_TASK:
        yield from file_task.faults(case.metadata)
    yield from checking.faults(case.evaluator, case.expected, case.metadata)


def _doubts(document: Document, case: Case) -> Iterator[tuple[int, str]]:
    """Yield the line and a warning for each key that has no effect."""
    if case.is_timed:
        options: tuple[str, ...] = LOAD_KEYS
    elif case.evaluator == file_task.FILE_TASK:
        options = file_task.KEYS
    elif registry.find(case.evaluator):
        options = checking.options_used(case.evaluator, case.expected)
    else:
        return
    used = (*Case.__struct_fields__, *_IGNORED, *MEDIA_KEYS, *options)
    for key in case.metadata:  # what `metadata` holds is the author's own, unless it is an option
        if media_under(key, case, document):
            continue
        if key not in used and (key in document.lines or key in _OPTIONS):
            hint = "".join(
                f" Did you mean {near}?" for near in get_close_matches(key, used, 1, 0.8)
            )
            line = document.lines.get(key) or document.lines["metadata"]
            yield line, f"{key} has no effect on {case.id}.{hint}"
