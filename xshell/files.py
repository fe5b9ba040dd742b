"""Finding, reading and safely replacing files."""

import codecs
import io
import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from xshell.errors import XshellError
from xshell.text import did_you_mean

_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r")  # chardet takes them for binary
_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_PACKAGE = Path(__file__).resolve().parent
# A wheel holds the folder inside the package; a clone holds it beside the package.
BUNDLED = (_PACKAGE if (_PACKAGE / "knowledge_bases").is_dir() else _PACKAGE.parent) / "knowledge_bases"

# Each further candidate is one more way to misread a text with few accents.
TEXT_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
TABLE_ENCODINGS = (
    *TEXT_ENCODINGS,
    *(f"cp{page}" for page in (932, 949, 1250, 1251, 1253, 1254, 1255, 1256, 1257)),
    "gb18030",
    "big5",
    "mac-roman",
)


def bundled(suffix: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob(f"*{suffix}"))}


def locate(name: str | os.PathLike[str], suffix: str) -> Path:
    """The user's file of that name, else the bundled one; the suffix may be left out."""
    path = Path(os.path.expanduser(name))
    for candidate in (path, Path(f"{path}{suffix}")):
        if os.path.exists(candidate) and not os.path.isdir(candidate):
            return candidate
    shipped = bundled(suffix)
    if found := shipped.get(os.fspath(name).casefold().removesuffix(suffix)):
        return found
    if os.path.isdir(path):
        raise XshellError(f"{name} is a folder. Name a file in it.")
    nearby = [str(other) for other in path.parent.glob(f"*{path.suffix or suffix}")]
    hint = did_you_mean(str(name), [*nearby, *shipped]) or " `list` shows what is bundled."
    raise XshellError(f"{name}: no such file.{hint}")


def read_bytes(path: Path, megabytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(megabytes * 2**20 + 1)
    except OSError as error:
        raise XshellError(f"{path}: cannot be read ({error.strerror}).") from error
    if len(data) > megabytes * 2**20:
        raise XshellError(f"{path} is larger than the limit of {megabytes} MB.")
    return data


def read_text(path: Path, megabytes: int, encoding: str | None = None) -> str:
    return decode(read_bytes(path, megabytes), path, encoding, TEXT_ENCODINGS)[0]


def decode(data: bytes, path: Path, encoding: str | None, candidates: Iterable[str]) -> tuple[str, str]:
    """A file's text and its encoding: the one that is named, or else the likeliest of the candidates."""
    encoding = encoding or ("utf-8" if is_bundled(path) else _detected(data, candidates))
    if encoding is None:
        raise XshellError(f"{path} is not text. Save it as text in UTF-8.")
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise XshellError(f"{encoding} is not an encoding. Examples are utf-8, cp1252 and cp1251.") from error
    except ValueError as error:
        raise XshellError(f"{path} cannot be read as {encoding} text. Save it as UTF-8.") from error
    if text.count("\0", 0, 1000) > min(len(text), 1000) // 10:  # as when UTF-16 is read a byte at a time
        raise XshellError(f"{path} is not {encoding} text. Try --encoding utf-16, or save it as UTF-8.")
    return text, codecs.lookup(encoding).name


def _detected(data: bytes, candidates: Iterable[str]) -> str | None:
    """The encoding that chardet finds, or None for a binary file."""
    # Lines of plain ASCII only dilute the evidence. Text with zero bytes, as UTF-16 has, is kept whole.
    if 0 not in data:
        data = b"".join(line for line in io.BytesIO(data) if not line.isascii()).translate(None, _CONTROLS)
    if not data:
        return "utf-8"
    import chardet  # a tenth of a second, which ASCII and the bundled files are spared

    found = chardet.detect(data, max_bytes=len(data) + 1, compat_names=False, include_encodings=candidates)
    return found["encoding"]


def is_bundled(path: Path) -> bool:
    return path.resolve().is_relative_to(BUNDLED.resolve())


def as_kb_file(path: Path) -> Path:
    """The path, if a knowledge base saved there would open again: its suffix is .kb, or it has none."""
    if path.suffix.lower() not in (".kb", ""):
        raise XshellError(
            f"A knowledge base is saved as .kb, not {path.suffix}. `export` writes other formats."
        )
    return path


def refuse_unwritable(path: Path) -> None:
    """Refuse a bad name, or a bundled or read-only file. The mode counts, as root may write to any."""
    if "\0" in str(path):
        raise XshellError(f"{str(path)!r} is not a valid file name.")
    if is_bundled(path):
        raise XshellError(f"{path.name} would be among the bundled files. Save it in another folder.")
    if os.path.isfile(path) and not (os.stat(path).st_mode & _WRITE_BITS and os.access(path, os.W_OK)):
        raise XshellError(f"{path} is read-only, and is left as it is. Save under another name.")


def write_file(path: Path, content: str | bytes | Iterable[str]) -> None:
    """Replace a file in one step, so that a failure leaves the old one whole."""
    refuse_unwritable(path)
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise XshellError(f"{path} is not a plain file. Name another.")
    draft = target.with_name(f".xshell-{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            for piece in [content] if isinstance(content, str | bytes) else content:
                file.write(piece.encode() if isinstance(piece, str) else piece)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise XshellError(f"{path}: cannot be written ({error.strerror}).") from error
    finally:
        if os.path.exists(draft):
            draft.unlink()
