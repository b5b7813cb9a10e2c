"""A working folder in memory, behind `open`, `os` and so `pathlib` and `glob`."""

import builtins
import errno
import io
import os
import posixpath
import shutil
import stat
import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

ROOT = "/work"


def _error(code: int, path: Any = None) -> OSError:
    return OSError(code, os.strerror(code), path)


class _File(io.RawIOBase):
    def __init__(self, folder: "Folder", data: bytearray, name: Any, mode: str) -> None:
        self.folder, self.data, self.name, self.mode, self.at = folder, data, name, mode, 0

    def readable(self) -> bool:
        return "r" in self.mode or "+" in self.mode

    def writable(self) -> bool:
        return "r" not in self.mode or "+" in self.mode

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self.at = max(0, offset + (0, self.at, len(self.data))[whence])
        return self.at

    def truncate(self, size: int | None = None) -> int:
        del self.data[self.at if size is None else size :]
        return len(self.data)

    def readinto(self, buffer: Any) -> int:
        part = self.data[self.at : self.at + len(buffer)]
        buffer[: len(part)] = part
        self.at += len(part)
        return len(part)

    def write(self, part: Any) -> int:
        start = len(self.data) if "a" in self.mode else self.at
        end = start + len(part)
        self.folder.check_room(end - len(self.data))
        self.data.extend(bytes(max(0, start - len(self.data))))
        self.data[start:end], self.at = part, end
        return len(part)


class _Entry:
    def __init__(self, parent: str, name: str) -> None:
        self.name, self.path = name, posixpath.join(parent, name)

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, **_: Any) -> bool:
        return posixpath.isdir(self.path)

    def is_file(self, **_: Any) -> bool:
        return posixpath.isfile(self.path)

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink

    def stat(self, **_: Any) -> os.stat_result:
        return os.stat(self.path)


class _Entries:
    def __init__(self, entries: list[_Entry]) -> None:
        self.entries = iter(entries)

    def __iter__(self) -> Iterator[_Entry]:
        return self

    def __next__(self) -> _Entry:
        return next(self.entries)

    def __enter__(self) -> "_Entries":
        return self

    def __exit__(self, *_: Any) -> None:
        pass


class Folder:
    def __init__(self, files: dict[str, str], most_bytes: int) -> None:
        self.here, self.most_bytes = ROOT, most_bytes
        self.files = {self._full(path): bytearray(_bytes(text)) for path, text in files.items()}
        self.folders = {"/", ROOT}
        for path in self.files:
            while (path := posixpath.dirname(path)) not in self.folders:
                self.folders.add(path)
        self.writers: list[Any] = []

    def install(self) -> None:
        builtins.open = io.open = self.open
        for name in ("stat", "listdir", "scandir", "mkdir", "rmdir", "remove", "rename", "chdir"):
            setattr(os, name, getattr(self, name))
        os.lstat, os.unlink, os.replace = self.stat, self.remove, self.rename
        os.getcwd = lambda: self.here
        os.access = lambda path, *_, **__: posixpath.exists(path)
        os.chmod = os.utime = lambda path, *_, **__: self.stat(path) and None
        shutil._rmtree_impl = shutil._rmtree_unsafe  # the other needs file descriptors

    def texts(self) -> dict[str, str]:
        for writer in self.writers:  # Python would flush them on exit
            with suppress(OSError, ValueError):
                if opened := writer():
                    opened.flush()
        return {
            _bytes(path.removeprefix(f"{ROOT}/")).decode(): data.decode(errors="replace")
            for path, data in self.files.items()
        }

    def check_room(self, more: int) -> None:
        if sum(len(path) + len(data) for path, data in self.files.items()) + more > self.most_bytes:
            raise _error(errno.ENOSPC)

    def _full(self, path: Any) -> str:
        return posixpath.normpath(posixpath.join(self.here, os.fsdecode(path)))

    def _file(self, path: Any) -> str:
        if (full := self._full(path)) not in self.files:
            raise _error(errno.EISDIR if full in self.folders else errno.ENOENT, path)
        return full

    def _folder(self, path: Any) -> str:
        if (full := self._full(path)) not in self.folders:
            raise _error(errno.ENOTDIR if full in self.files else errno.ENOENT, path)
        return full

    def _new(self, path: Any) -> str:
        if (full := self._full(path)) in self.folders:
            raise _error(errno.EISDIR, path)
        if not full.startswith(f"{ROOT}/"):
            raise _error(errno.EACCES, path)
        if posixpath.dirname(full) not in self.folders:
            raise _error(errno.ENOENT, path)
        self.check_room(len(full))
        return full

    def open(
        self,
        file: Any,
        mode: str = "r",
        buffering: int = -1,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
        **_: Any,
    ) -> Any:
        if "x" in mode and posixpath.exists(file):
            raise _error(errno.EEXIST, file)
        if "r" in mode:
            data = self.files[self._file(file)]
        else:
            data = self.files.setdefault(self._new(file), bytearray())
        if "w" in mode:
            data.clear()
        raw = _File(self, data, file, mode)
        reads = io.BufferedRandom if raw.writable() else io.BufferedReader
        opened: Any = (reads if raw.readable() else io.BufferedWriter)(raw)
        if "b" not in mode:
            codec = "utf-8" if encoding in (None, "locale") else encoding
            opened = io.TextIOWrapper(opened, codec, errors, newline)
        if raw.writable():
            self.writers = [weak for weak in self.writers if weak()] + [weakref.ref(opened)]
        return opened

    def stat(self, path: Any, **_: Any) -> os.stat_result:
        if (full := self._full(path)) in self.folders:
            kind, size = stat.S_IFDIR, 0
        else:
            kind, size = stat.S_IFREG, len(self.files[self._file(path)])
        return os.stat_result((kind | 0o755, hash(full), 1, 1, 0, 0, size, 0, 0, 0))

    def listdir(self, path: Any = ".") -> list[str]:
        full = self._folder(path)
        parts = map(posixpath.split, (*self.files, *self.folders))
        return sorted(name for parent, name in parts if parent == full and name)

    def scandir(self, path: Any = ".") -> _Entries:
        return _Entries([_Entry(os.fspath(path), name) for name in self.listdir(path)])

    def mkdir(self, path: Any, mode: int = 0, **_: Any) -> None:
        if posixpath.exists(path):
            raise _error(errno.EEXIST, path)
        self.folders.add(self._new(path))

    def rmdir(self, path: Any, **_: Any) -> None:
        if self.listdir(path):
            raise _error(errno.ENOTEMPTY, path)
        self.folders.remove(self._full(path))

    def remove(self, path: Any, **_: Any) -> None:
        del self.files[self._file(path)]

    def rename(self, source: Any, target: Any, **_: Any) -> None:
        new = self._new(target)
        self.files[new] = self.files.pop(self._file(source))

    def chdir(self, path: Any) -> None:
        self.here = self._folder(path)


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
