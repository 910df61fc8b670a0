"""Writing a file whole or not at all. The planners have the same file, since neither package may import the other."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives a scratch path to write to, which takes the place of `path` only if nothing fails."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {target.parent} does not exist")
    # On Windows, a file from a temporary folder would keep that folder's private permissions.
    scratch = target.with_name(f".{os.urandom(8).hex()}{target.suffix}")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
