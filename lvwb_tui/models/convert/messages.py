"""The messages between lvwb and its conversion worker, sent as one JSON line each."""

import msgspec


class Job(msgspec.Struct):
    # Paths go as bytes, since not every file name is valid Unicode.
    source: bytes  # a safetensors folder, or the first part of a GGUF
    target: bytes  # alone in a folder that the worker may use for scratch files
    quant: str


class Step(msgspec.Struct, tag=True):
    activity: str
    done: int = 0
    total: int = 0


class Finished(msgspec.Struct, tag=True):
    sha256: str


class Refused(msgspec.Struct, tag=True):
    cause: str
    next_step: str
    not_convertible: bool = False  # so that the parent raises the same type


class WriteFailed(msgspec.Struct, tag=True):
    errno: int | None
    reason: str


Report = Step | Finished | Refused | WriteFailed
