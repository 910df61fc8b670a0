"""Writing a file whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives a scratch path to write to, which takes the place of `path` only if nothing fails."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {target.parent} does not exist")
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        yield Path(folder, target.name)
        Path(folder, target.name).replace(target)
