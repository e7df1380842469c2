"""Expands directories to the files in them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from mgc_jax.errors import UserError
from mgc_jax.readers.file_types import create_unsupported_error
from mgc_jax.readers.input_file import STDIN, format_path

# Directories that macOS shows as one file.
BUNDLE_SUFFIXES = (".pages", ".numbers", ".rtfd")
_SYSTEM_NAMES = ("__macosx", "thumbs.db", "desktop.ini", "icon\r", "$recycle.bin")


def find_files(paths: Iterable[Path], ignored: Iterable[Path] = ()) -> list[Path]:
    """Returns `paths`, with each directory replaced by its files in sorted order.

    An entry that cannot be read as a file, such as a bundle or an unreadable subdirectory, is
    also returned, so that it gets an error row.

    Args:
        paths: Files, directories and `STDIN`.
        ignored: The job's output files and directories.

    Raises:
        UserError: A path is missing, is in `ignored`, or is a directory without files.
    """
    ignored_paths = {os.path.realpath(path) for path in ignored}
    files = []
    for path in paths:
        if path == STDIN:
            files.append(path)
        elif not path.exists():
            raise UserError(f"{path} does not exist. Check the path.")
        elif os.path.realpath(path) in ignored_paths:
            raise UserError(f"{path} is both an input and an output. Pass another output path.")
        elif not path.is_dir():
            files.append(path)
        elif directory_files := list(_walk_directory(path, ignored_paths)):
            files += directory_files
        else:
            raise UserError(f"{path} holds no files. Check the path.")
    return files


def is_system_file(name: str) -> bool:
    """Returns whether `name` is a hidden file, an office lock file or operating system metadata."""
    if name.endswith(".icloud"):  # stands for a document that is not downloaded
        return False
    if name.lower().endswith(".jsonl.rejected"):  # `mgc paraphrase` found these unfit for training
        return True
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_NAMES


def require_readable_entry(path: Path) -> None:
    """Raises the cause if `find_files` returned `path` although it is not a file."""
    name = format_path(path)
    if path == STDIN or not path.is_dir():
        return
    if path.suffix.lower() in BUNDLE_SUFFIXES:
        raise create_unsupported_error(name, path.suffix.lower())
    next(path.iterdir(), None)  # raises the `OSError` of an unreadable directory
    raise UserError(f"{name} links to a directory that contains it. Remove the link.")


def _walk_directory(root: Path, ignored_paths: set[str]) -> Iterator[Path]:
    """Follows links, and visits each directory once."""
    real_root = root.resolve()
    visited = set(ignored_paths)
    stack = [root]
    while stack:
        path = stack.pop()
        real_path = Path(os.path.realpath(path))
        if str(real_path) in visited:
            continue
        if os.path.exists(path) and not (path.is_file() or path.is_dir()):  # noqa: PTH110
            continue  # a pipe, socket or device stores no document, and reading it can block
        if not os.path.isdir(path) or path.suffix.lower() in BUNDLE_SUFFIXES:  # noqa: PTH112
            yield path
            continue
        if path != root and real_path in real_root.parents:
            yield path
            continue
        visited.add(str(real_path))
        try:
            children = [child for child in path.iterdir() if not is_system_file(child.name)]
        except OSError:
            yield path
        else:
            stack += sorted(children, reverse=True)
