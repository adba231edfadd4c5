"""The container of everything saved: a ZIP of one JSON document and plain NumPy arrays.

Nothing is pickled, so opening a file never runs code. docs/model-file.md describes the format.
"""

import io
import json
import math
import os
import secrets
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from comoment.errors import InputError

FORMAT_VERSION = 1
LARGEST_ARCHIVE = 2**31
_DOCUMENT = "metadata.json"
_DAMAGE = (zipfile.BadZipFile, AttributeError, EOFError, LookupError, RuntimeError, TypeError)

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Archive:
    """What was saved: its `kind` says which class reads `metadata` and `arrays`."""

    kind: str
    metadata: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]]


def write_archive(path: Location, archive: Archive) -> None:
    document = {"format": "comoment", "version": FORMAT_VERSION, "kind": archive.kind}
    text = json.dumps({**document, "metadata": archive.metadata}, indent=1, allow_nan=False)
    _check_size(len(text) + sum(np.asarray(a).nbytes + 128 for a in archive.arrays.values()), path)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as members:
        # A bare ZipInfo has a fixed date, so equal models give equal bytes.
        members.writestr(zipfile.ZipInfo(_DOCUMENT), text)
        for name, array in archive.arrays.items():
            with members.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), (1, 0), allow_pickle=False)


@contextmanager
def reading_archive(path: Location) -> Iterator[Archive]:
    """Open a saved file. A missing key or a bad value met inside the block counts as damage."""
    try:
        file = open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from error
    try:
        with file, zipfile.ZipFile(file) as members:
            archive = _unpack(members, path)
        yield archive
    except InputError:
        raise
    except (*_DAMAGE, OSError, OverflowError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a comoment file ({error}).") from error


@contextmanager
def replacing(path: Location) -> Iterator[IO[bytes]]:
    """A file to write, which takes the place of `path` only if the block finishes."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".comoment-{secrets.token_hex(6)}.tmp")
    try:
        if Path(path).exists() and not Path(path).is_file():
            # A pipe or a device is written to: a rename would put a plain file in its place.
            with open(path, "wb") as file:
                yield file
            return
        try:
            with _drafting(draft, target) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def _drafting(draft: Path, target: Path) -> Iterator[IO[bytes]]:
    """Where the system allows, the draft is nameless until it is whole: a kill leaves nothing."""
    with ExitStack() as stack:
        try:
            open_files = os.open("/proc/self/fd", os.O_RDONLY)
            stack.callback(os.close, open_files)
            nameless = os.open(draft.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
        except (AttributeError, OSError):
            nameless = None
        with open(draft if nameless is None else nameless, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft if nameless is None else f"/proc/self/fd/{nameless}")
            yield file
            if nameless is not None:
                os.link(str(nameless), draft, src_dir_fd=open_files)


def _check_size(n_bytes: int, path: Location) -> None:
    if n_bytes > LARGEST_ARCHIVE:
        raise InputError(
            f"{path}: the model has {n_bytes:,} bytes, and the limit is {LARGEST_ARCHIVE:,}."
        )


def _unpack(members: zipfile.ZipFile, path: Location) -> Archive:
    _check_size(sum(member.file_size for member in members.infolist()), path)
    if any(member.compress_type != zipfile.ZIP_STORED for member in members.infolist()):
        raise ValueError("it has compressed members")
    document = json.loads(members.read(_DOCUMENT))
    if document["format"] != "comoment" or document["version"] < 1:
        raise ValueError("it declares another format")
    if document["version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {document['version']}, and this comoment reads up to "
            f"version {FORMAT_VERSION}. Upgrade comoment to open it."
        )
    names = [name for name in members.namelist() if name != _DOCUMENT]
    arrays = {name.removesuffix(".npy"): _read_array(members, name) for name in names}
    return Archive(document["kind"], document["metadata"], arrays)


def _read_array(members: zipfile.ZipFile, name: str) -> NDArray[Any]:
    """The bytes are read first: the checksum is then checked, and no claimed shape is allocated."""
    content = io.BytesIO(members.read(name))
    np.lib.format.read_magic(content)
    shape, _, dtype = np.lib.format.read_array_header_1_0(content)
    if math.prod(shape) * dtype.itemsize != content.getbuffer().nbytes - content.tell():
        raise ValueError(f"{name} has the wrong length")
    content.seek(0)
    return np.lib.format.read_array(content, allow_pickle=False)
