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
}
_OF_MEDIA = (
    "vision",
    "video",
    "audio",
    "ocr",
    "chart",
    "image_gen",
    "audio_gen",
    "video_gen",
    "stt",
)
CAPABILITIES = (*_OF_ANY_TEXT_MODEL, *DETECTED, *_OF_MEDIA)
MEDIA_KEYS = ("image_generator", "image_file", "video_file", "video_files", "audio_file")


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


def needs_media(required: Iterable[str]) -> bool:
    return any(name in (*MODALITIES[1:], *_OF_MEDIA) for name in required)
