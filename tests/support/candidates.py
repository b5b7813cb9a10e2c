"""Scripted models that differ in what they know, for races and sweeps."""

import time
from dataclasses import dataclass, field

from msgspec.structs import replace

from tests.support.scripted import Script, smoke_plan
from tests.support.sums import knows, write_sums

SIZES = {"F16": 270_000_000, "Q8_0": 145_000_000, "Q4_K_M": 105_000_000}


@dataclass
class Field:
    """An opener with a script for each model or quant. It fails if two are ever open at once."""

    scripts: dict
    loads: list = field(default_factory=list)

    def __call__(self, plan, progress, log):
        assert self.open_now == 0
        name = plan.quant or plan.model
        record, engine = self.scripts.get(name, Script())(plan, progress, log)
        self.loads += [name] * (name in self.scripts)
        return replace(record, size_bytes=SIZES.get(name, record.size_bytes)), engine

    @property
    def open_now(self):
        return len(self.loads) - sum(script.closed for script in self.scripts.values())

    @property
    def asked(self):
        return {name: len(script.answered) for name, script in self.scripts.items()}


def field_of(**known):
    return Field({name: Script(knows(numbers)) for name, numbers in known.items()})


def slowly(respond):
    """Slow enough for the track's time not to round to nothing."""

    def slow(request):
        time.sleep(0.001)
        return respond(request)

    return slow


def sums_plan(folder, count, model="tiny", **fields):
    data = write_sums(folder / "sums", count)
    return smoke_plan(model, **{"data": data, "profile": "full", "tracks": ("answer",)} | fields)


def conclude(study):
    study.start()
    study.wait(120)
    assert study.finished, study.error
    return study.summary
