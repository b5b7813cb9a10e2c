"""The conversion process: reads one job from stdin, reports on stdout, dies with its parent."""

import os
import signal
import threading
from pathlib import Path
from typing import BinaryIO

import msgspec

from lvwb_tui.errors import LvwbError, NotConvertible
from lvwb_tui.models.convert.messages import Finished, Job, Refused, Report, Step, WriteFailed


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to act on
    commands, reports = _take_pipes()
    job = msgspec.json.decode(commands.readline(), type=Job)
    threading.Thread(target=_exit_when_closed, args=(commands,), daemon=True).start()

    def send(report: Report) -> None:
        reports.write(msgspec.json.encode(report) + b"\n")
        reports.flush()

    # Imported only now, so that a parent that dies during the slow imports is noticed.
    from lvwb_tui.models.convert.pipeline import produce

    source, target = Path(os.fsdecode(job.source)), Path(os.fsdecode(job.target))
    try:
        send(Finished(produce(source, target, job.quant, lambda *step: send(Step(*step)))))
    except LvwbError as error:
        cause, next_step = _encodable(error.cause), _encodable(error.next_step)
        send(Refused(cause, next_step, isinstance(error, NotConvertible)))
    except OSError as error:
        send(WriteFailed(error.errno, _encodable(error.strerror or str(error))))
    except MemoryError:
        send(Refused("The conversion ran out of memory.", "Close other programs and try again."))


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Move the pipes off descriptors 0 and 1, where native code could read or print."""
    commands, reports = os.fdopen(os.dup(0), "rb", buffering=0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return commands, reports


def _exit_when_closed(commands: BinaryIO) -> None:
    commands.read()
    os._exit(1)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


if __name__ == "__main__":
    main()
