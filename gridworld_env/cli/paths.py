"""Checks of the paths that the command will write to."""

import tempfile
from argparse import Namespace
from pathlib import Path

_SUFFIXES = {
    "gif": (".gif",),
    "plot": (".png", ".svg", ".pdf", ".jpg", ".jpeg"),
    "html": (".html", ".htm"),
    "out": (".npz",),
    "path": (".csv", ".json"),
}
_INPUTS = {"map_file": "map", "keepout": "mask", "speed": "mask", "costs": "costs"}


def check_paths(options: Namespace) -> None:
    """Fails now for a file that could not be written after a long solve."""
    for name in _SUFFIXES:
        path = getattr(options, name)
        if path is not None:
            _check_path(options, name, path)


def _check_path(options: Namespace, name: str, path: Path) -> None:
    target = path.expanduser().resolve()
    if target.suffix.lower() not in _SUFFIXES[name]:
        raise ValueError(f"--{name} {path}: the name must end in {' or '.join(_SUFFIXES[name])}")
    if target.is_dir():
        raise ValueError(f"--{name} {path} is a folder")
    for option, what in _INPUTS.items():
        if option in options and target == Path(getattr(options, option)).expanduser().resolve():
            raise ValueError(f"--{name} {path} would overwrite the {what}")
    try:
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise ValueError(f"--{name} {path}: cannot write in {target.parent}: {error.strerror}") from None
