"""Stand-ins for native decision models: any GGUF, relabelled as one."""

import shutil
import struct
from pathlib import Path

from tests.support.tiny_gguf import write_tiny_gguf

# Shows every variable of the d1 readout. Both kinds of test model know these ChatML tokens.
SYSTEMONE = """\
<|im_start|>user
{% if state is string %}
Situation: {{ state }}
{% elif state is not none %}
Situation: {{ state | tojson(indent=2) }}
{% endif %}
{% for image in images %}
(picture)
{% endfor %}
Decide {{ id }}: {{ instructions if instructions is string else instructions | tojson }}
{% for option in options %}
{% if option.description is none %}
{{ option.label }}) {{ option.key }}
{% elif option.description is string %}
{{ option.label }}) {{ option.key }}: {{ option.description }}
{% else %}
{{ option.label }}) {{ option.key }}: {{ option.description | tojson }}
{% endif %}
{% endfor %}
{% if type == "noul" %}
Say yes or no.<|im_end|>
{% else %}
Say only the label.<|im_end|>
{% endif %}
<|im_start|>assistant

"""

_STRING, _FLOAT32 = 8, 6  # GGUF's value types
_COUNTS = struct.Struct("<4sIQQ")  # magic, version, tensors, keys
_BLOCK = 256  # a multiple of the file's alignment


def decision_gguf(source_gguf, target, decision_type, *, template=SYSTEMONE, numbers=None):
    """Copies the model with a decision type and a `systemone` template (none if it is None).

    `numbers` adds keys under `<arch>.decision.`, such as {"temperature.choice": 2.0}.
    The keys are spliced in, because `gguf.GGUFReader` takes seconds over a real vocabulary.
    """
    target = Path(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    with Path(source_gguf).open("rb") as source, target.open("wb") as copy:
        magic, version, tensors, keys = _COUNTS.unpack(source.read(_COUNTS.size))
        prefix = f"{_architecture(source)}.decision"
        added = {f"{prefix}.type": decision_type}
        added |= {f"{prefix}.{key}": value for key, value in (numbers or {}).items()}
        if template is not None:
            added["tokenizer.chat_template.systemone"] = template
        entries = b"".join(_entry(key, value) for key, value in added.items())
        gap = -len(entries + _entry("test.padding", "")) % _BLOCK  # keeps the tensors aligned
        copy.write(_COUNTS.pack(magic, version, tensors, keys + len(added) + 1))
        copy.write(entries + _entry("test.padding", " " * gap))
        source.seek(_COUNTS.size)
        shutil.copyfileobj(source, copy)
    return target


def tiny_decision_gguf(target, architecture="lfm2", decision_type="", *, edit=None, **options):
    """A tiny random model that has tokens for yes and no. `options` go to `decision_gguf`."""
    source = Path(target).with_suffix(".text")
    write_tiny_gguf(source, architecture, words=("yes", "Yes", "no", "NO"), edit=edit)
    decision_gguf(source, target, decision_type or f"{architecture}-d1", **options)
    source.unlink()
    return Path(target)


def _architecture(source):
    key = _string("general.architecture") + struct.pack("<I", _STRING)
    value = source.read(4096).partition(key)[2]
    (length,) = struct.unpack_from("<Q", value)
    return value[8 : 8 + length].decode()


def _entry(key, value):
    if isinstance(value, str):
        return _string(key) + struct.pack("<I", _STRING) + _string(value)
    return _string(key) + struct.pack("<If", _FLOAT32, value)


def _string(text):
    data = text.encode()
    return struct.pack("<Q", len(data)) + data
