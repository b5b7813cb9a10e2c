"""The modalities and capabilities that a case may require, and the manifests that list them."""

from collections.abc import Iterable

from msgspec import Struct

from lvwb_tui.data.rows import converted
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.exchange import Capability
from lvwb_tui.files import expand
from lvwb_tui.suites.pack.documents import Mistake, read_documents

MODALITIES = (
    "text",
    *("image_in", "video_in", "audio_in", "image_out", "audio_out", "video_out", "embed"),
)
_OF_ANY_TEXT_MODEL = ("reasoning", "coding", "writing", "streaming")
DETECTED: dict[str, Capability] = {
    "tool_calling": "call tools",
    "agentic": "call tools",
    "context_long": "read long prompts",
    **dict.fromkeys(("image_in", "video_in", "vision", "video", "ocr", "chart"), "see"),
    **dict.fromkeys(("audio_in", "audio", "stt"), "hear"),
}
_OF_MEDIA_IN = ("vision", "video", "audio", "ocr", "chart", "stt")
_OF_MEDIA_OUT = ("image_gen", "audio_gen", "video_gen")
CAPABILITIES = (*_OF_ANY_TEXT_MODEL, *DETECTED, *_OF_MEDIA_IN, *_OF_MEDIA_OUT)
MEDIA_FILE_KEYS = ("image_file", "video_file", "video_files", "audio_file")
MEDIA_KEYS = ("image_generator", *MEDIA_FILE_KEYS)


class Manifest(Struct, frozen=True, kw_only=True):
    """What a model can do. Other fields are ignored, so its endpoint is never contacted."""

    model_id: str
    name: str
    input_modalities: tuple[str, ...] = ("text",)
    output_modalities: tuple[str, ...] = ("text",)
    capabilities: tuple[str, ...] = ()

    def lacks(self, required: Iterable[str]) -> list[str]:
        declared = (*self.input_modalities, *self.output_modalities, *self.capabilities)
        return [name for name in required if name not in declared]


def read_manifest(name: str) -> Manifest:
    path = expand(name)
    documents = read_documents(path)
    match documents:
        case [*_, Mistake() as mistake]:
            raise LvwbError(f"{path}:{mistake.line}: {mistake.what}.", "Repair the manifest.")
        case [document] if not isinstance(document, Mistake):
            fields = {key: value for key, value in document.written.items() if value is not None}
            manifest: Manifest = converted(fields, Manifest, str(path))
        case _:
            raise LvwbError(f"{path} is not one model's manifest.", "Give --manifest such a file.")
    for modality in (*manifest.input_modalities, *manifest.output_modalities):
        check_choice(f"modality, as in {path},", modality, MODALITIES)
    for capability in manifest.capabilities:
        check_choice(f"capability, as in {path},", capability, CAPABILITIES)
    return manifest


def takes_media(required: Iterable[str]) -> bool:
    return any(DETECTED.get(name) in ("see", "hear") for name in required)


def makes_media(required: Iterable[str]) -> bool:
    """Tell whether a case wants something other than text from the model."""
    return any(name.endswith(("_out", "_gen")) or name == "embed" for name in required)
