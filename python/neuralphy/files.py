"""Writing files whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from neuralphy.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


def check_writable(path: PathLike, force: bool = False) -> Path:
    """Refuse now, before any long work, an output that `writing` would refuse later."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise InputError(f"{target} is a folder; give a file name")
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is a device or a pipe; give the name of an ordinary file")
    if target.exists() and not force:
        raise InputError(f"{target} already exists; use --force (force=True) to replace it")
    folder = target.resolve().parent
    if not folder.is_dir():
        raise InputError(f"cannot write {target}: the folder {folder} does not exist")
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {target}: the folder {folder} is read-only")
    return target


@contextmanager
def writing(path: PathLike, force: bool = False) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` only if the body succeeds."""
    target = check_writable(path, force).resolve()
    scratch = target.with_name(f".partial-{secrets.token_hex(4)}{Path(path).suffix}")
    try:
        yield scratch
        check_writable(path, force)  # It may have appeared while we worked.
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
