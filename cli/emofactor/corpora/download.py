"""Downloading a corpus: checked, with progress, and unpacked only inside its own folder."""

import errno
import shutil
import stat
import tempfile
import zipfile
from pathlib import Path

import pooch
from requests import HTTPError

from emofactor import __version__
from emofactor.util.errors import UserError

HEADERS = {"User-Agent": f"emofactor/{__version__}"}  # Zenodo refuses the default agent of requests
TIMEOUT_SECONDS = 30
MAX_EXPANSION = 20  # audio hardly compresses


def download(url: str, size: int, md5: str, target: Path) -> None:
    """Make the folder `target` from a zip file. It appears whole, or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(target.parent).free < 3 * size:
        raise OSError(errno.ENOSPC, f"{target.parent} needs {3 * size / 1e6:.0f} MB of free space")
    pooch.get_logger().setLevel("WARNING")
    with tempfile.TemporaryDirectory(prefix=".download-", dir=target.parent) as scratch:
        downloader = pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT_SECONDS, headers=HEADERS)
        checksum = f"md5:{md5}" if md5 else None
        try:
            archive = Path(pooch.retrieve(url, checksum, "corpus.zip", scratch, downloader=downloader))
        except HTTPError as error:
            raise UserError(f"the server answered HTTP {error.response.status_code} {error.response.reason}") from error
        except ValueError as error:
            raise UserError("its checksum is not the published one") from error
        found = archive.stat().st_size
        if found != size:
            raise UserError(f"it has {found} bytes, not the published {size}")
        unpack(archive, Path(scratch, "unpacked"))
        Path(scratch, "unpacked").rename(target)


def unpack(archive: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(archive) as bundle:
            for member in bundle.infolist():
                inside = (folder / member.filename).resolve().is_relative_to(folder.resolve())
                is_link = stat.S_ISLNK(member.external_attr >> 16)
                if not inside or is_link:
                    raise UserError(f"its member '{member.filename}' points outside the corpus's folder")
            if sum(member.file_size for member in bundle.infolist()) > MAX_EXPANSION * archive.stat().st_size:
                raise UserError(f"it unpacks to more than {MAX_EXPANSION} times its size")
            bundle.extractall(folder)
    except zipfile.BadZipFile as error:
        raise UserError(f"it is not a whole zip file ({error})") from error
