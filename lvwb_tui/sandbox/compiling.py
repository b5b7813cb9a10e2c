"""The build's process. It turns the guest's sources in a folder into `python.cwasm` there."""

import os
import sys
from pathlib import Path

from lvwb_tui.sandbox.building import new_engine


def main(folder: Path) -> None:
    import componentize_py
    from wasmtime.component import Component

    os.chdir(folder)
    # Otherwise componentize-py offers the guest the packages of the active environment.
    os.environ.pop("VIRTUAL_ENV", None)
    # --stub-wasi leaves the component with no imports, so it has no way to call the system.
    arguments = "-d world.wit -w sandbox componentize --stub-wasi app -o python.wasm"
    sys.argv = ["componentize-py", *arguments.split()]
    componentize_py.script()
    compiled = Component.from_file(new_engine(), "python.wasm")
    Path("python.cwasm").write_bytes(compiled.serialize())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
