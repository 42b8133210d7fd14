"""Datasets in zip archives."""

import shutil
import tempfile
import weakref
import zlib
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from rfseg_ros.errors import InputError

MOST_BYTES, MOST_FILES = 32 << 30, 1_000_000


class Archive:
    """Unpacked into the temporary `folder`, which is removed when this object goes."""

    def __init__(self, path: Path) -> None:
        temporary = tempfile.mkdtemp(prefix="rfseg-")
        remove = weakref.finalize(self, shutil.rmtree, temporary, ignore_errors=True)
        self.folder = Path(temporary, path.name)  # so that messages name the archive
        try:
            self.folder.mkdir()
            _unpack(path, self.folder)
        except BaseException:
            remove()
            raise


def _unpack(path: Path, folder: Path) -> None:
    try:
        with ZipFile(path) as archive:
            members = [each for each in archive.infolist() if "__MACOSX" not in each.filename]
            size = sum(each.file_size for each in members)
            if size > MOST_BYTES or len(members) > MOST_FILES:
                raise InputError(
                    f"{path} holds more than {MOST_BYTES >> 30} GB or {MOST_FILES} files;"
                    " unzip it yourself"
                )
            if size > shutil.disk_usage(folder).free:
                raise InputError(f"{path} does not fit into {tempfile.gettempdir()}; set TMPDIR")
            # The other methods unpack without bound, whatever size they declare.
            if {each.compress_type for each in members} - {ZIP_STORED, ZIP_DEFLATED}:
                raise InputError(f"{path} is not compressed with deflate; unzip it yourself")
            for member in members:
                member.filename = member.filename.replace("\\", "/")  # PowerShell's
                archive.extract(member, folder)  # which drops any ".." and makes no links
    except (BadZipFile, EOFError, RuntimeError, UnicodeError, zlib.error) as error:
        raise InputError(f"cannot unpack {path}: {error}") from None
