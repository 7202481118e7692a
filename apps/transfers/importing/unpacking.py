"""Finds the files of an upload that hold chats. Nothing is ever extracted under its own name."""

import io
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO, NamedTuple, cast

from apps.core.text import clean, single_line
from apps.recording.formats.exports.chat import Unreadable
from apps.transfers.importing import kinds
from apps.transfers.importing.heads import HEAD_BYTES, TAKEOUT_PAGE, Head, start_of
from apps.transfers.importing.work import Kind

MAX_UNPACKED = 16 * 1024**3
MAX_RATIO = 500  # Chats shrink to about a tenth. Deflate can reach a thousandth.
RATIO_APPLIES_FROM = 16 * 1024**2
MAX_DIRECTORY_BYTES = 8 * 1024**2  # Some 60,000 names.
MAX_FILES = 10_000
BLOCK = 128 * 1024
NAMED_IN_A_REFUSAL = 3
MEDIA = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".wav", ".mp3", ".mp4", ".m4a", ".pdf")
OFFICE = ("[Content_Types].xml", "mimetype")

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError, ValueError)
_OUTSIDE = re.compile(r"^[/\\]|^[A-Za-z]:|(?:^|[/\\])\.\.(?:[/\\]|$)")
_PART = re.compile(r"(?:^|/)conversations[-\d]*\.json$", re.IGNORECASE)
_ATTACHED = re.compile(r"(?:^|/)file[-_][A-Za-z0-9]{16,}[^/]*(?:/|$)")  # As ChatGPT names them.
_LITTER = re.compile(r"(?i)(?:^|/)(?:__MACOSX/|\._|\.DS_Store$|shared_conversations\.json$)|/$")


class Member(NamedTuple):
    name: str
    open: Callable[[], IO[bytes]]


class Found(NamedTuple):
    member: Member
    kind: Kind
    encoding: str


class Contents(NamedTuple):
    files: list[Found]
    passed_over: list[tuple[str, str]]  # Names, and what each is.


def shown(name: str) -> str:
    return single_line(clean(name, []))[-255:]


@contextmanager
def contents(name: str, file: IO[bytes]) -> Iterator[Contents]:
    """Refuses an upload that is unsafe, damaged or without chats."""
    with ExitStack() as stack:
        try:
            yield _Search(stack).upload(name, file)
        except _DAMAGE as error:
            if isinstance(error, UnicodeDecodeError) and error.encoding != "utf-8":
                raise Unreadable(f"The text is not valid {error.encoding.upper()}.") from None
            raise Unreadable("The zip is damaged or cut off.", "Download it again.") from None


def as_utf8(found: Found) -> Iterator[bytes]:
    """UTF-8 is passed on unchecked, so that a bad byte costs only its own record."""
    with found.member.open() as file:
        if found.encoding.startswith("utf-8"):
            file.read(3 if found.encoding.endswith("sig") else 0)
            yield from iter(partial(file.read, BLOCK), b"")
        else:
            text = io.TextIOWrapper(file, found.encoding, "surrogatepass", newline="")
            while block := text.read(BLOCK):
                yield block.encode(errors="surrogatepass")


class _Guarded(io.BufferedIOBase):
    """`zipfile` reads the list of names whole, and makes an object of each."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > MAX_DIRECTORY_BYTES:
            raise _too_many_files()
        return self.file.read(-1 if size is None else size)

    def seek(self, offset: int, whence: int = 0, /) -> int:
        if offset < 0 and not whence:
            raise zipfile.BadZipFile
        return self.file.seek(offset, whence)

    def seekable(self) -> bool:
        return True

    def readable(self) -> bool:
        return True

    read1 = read


def _too_many_files() -> Unreadable:
    return Unreadable("The zip holds too many files.", "Unpack it, and import its chats alone.")


def _bomb() -> Unreadable:
    return Unreadable(
        f"The zip is refused as a zip bomb: it would unpack to more than {MAX_RATIO} times its "
        f"size, or to more than {MAX_UNPACKED >> 30} GiB.",
        "If it is a real export, unpack it and import its files one by one.",
    )


class _Search:
    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.found: list[Found] = []
        self.others: list[tuple[str, str]] = []
        self.names = self.unpacked = self.packed = 0

    def upload(self, name: str, file: IO[bytes]) -> Contents:
        self.packed = file.seek(0, io.SEEK_END)

        def from_start() -> IO[bytes]:
            file.seek(0)
            return cast(IO[bytes], _Guarded(file))  # Closing it leaves the upload open.

        file.seek(0)
        if _is_zip(start := _start(file)):
            self.archive(file, "")
        else:
            self.look_at(Member(name, from_start), start)
            if not self.found:
                raise Unreadable(f"The file holds no chats. It is {self.others[0][1]}.")
        if any(it.kind.is_export for it in self.found):
            self.leave_out_what_came_with_exports()
        if not self.found:
            raise self.no_chats()
        if len(self.found) > MAX_FILES:
            raise _too_many_files()
        return Contents(self.found, self.others[:MAX_FILES])

    def leave_out_what_came_with_exports(self) -> None:
        """Of the other files, only those that could be taken for chats are worth a mention."""
        self.others = [it for it in self.others if _PART.search(it[0]) or it[0].endswith(".zip")]
        # Takeout keeps what was attached to prompts beside the activity, under any name.
        takeouts = {_folder(it) for it in self.found if it.kind is kinds.GEMINI} - {""}
        found, self.found = self.found, []
        for it in found:
            is_attached = _folder(it) in takeouts and not it.kind.is_export
            if is_attached or _ATTACHED.search(it.member.name):
                self.others.append((it.member.name, "a file that was attached to a chat"))
            else:
                self.found.append(it)

    def no_chats(self) -> Unreadable:
        telling = sorted(self.others, key=lambda it: (it[1] != TAKEOUT_PAGE, ". " not in it[1]))
        named = "".join(f" {name} is {what}." for name, what in telling[:NAMED_IN_A_REFUSAL])
        return Unreadable(f"The zip holds no chats.{named}")

    def look_at(self, member: Member, start: bytes, *, is_alone: bool = True) -> None:
        head = Head(member.name, start)
        kind = kinds.of(head, is_alone=is_alone)
        if kind:
            self.found.append(Found(member, kind, head.encoding))
        else:
            self.others.append((member.name, head.description))

    def archive(self, file: IO[bytes], folder: str) -> None:
        archive = self.stack.enter_context(zipfile.ZipFile(_Guarded(file)))
        if not folder and any(name in archive.NameToInfo for name in OFFICE):
            raise Unreadable("The file holds no chats. It is an Office document or an e-book.")
        inner = []
        for info in sorted(self.checked(archive.infolist()), key=_in_number_order):
            member = Member(shown(folder + info.filename), partial(archive.open, info))
            if info.filename.lower().endswith(MEDIA):
                self.others.append((member.name, "a picture, a recording or a PDF document"))
                continue
            with member.open() as opened:
                start = _start(opened)
            if not _is_zip(start):
                self.look_at(member, start, is_alone=False)
            elif folder or not member.name.lower().endswith(".zip"):
                self.others.append((member.name, "an archive that is nested too deeply"))
            elif not _ATTACHED.search(member.name):
                inner.append(member)
        self.inner_archives(inner)

    def inner_archives(self, members: list[Member]) -> None:
        """Some exports are a zip of zips."""
        if len(members) > 100:
            raise _too_many_files()
        for member in members:
            copy = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            with member.open() as opened:
                shutil.copyfileobj(opened, copy, BLOCK)
            try:
                self.archive(copy, f"{member.name}/")
            except _DAMAGE:
                self.others.append((member.name, "a damaged zip"))

    def checked(self, infos: list[zipfile.ZipInfo]) -> list[zipfile.ZipInfo]:
        """`zipfile` stops at the size that a file declares, so those sizes can be trusted."""
        self.names += len(infos)
        self.unpacked += sum(info.file_size for info in infos)
        if self.names > 10 * MAX_FILES:
            raise _too_many_files()
        if self.unpacked > MAX_UNPACKED or _swells(self.unpacked, self.packed):
            raise _bomb()
        for info in infos:
            if _OUTSIDE.search(info.filename):
                raise Unreadable(f"The zip has a path outside the archive: {shown(info.filename)}")
            if _swells(info.file_size, info.compress_size):
                raise _bomb()
            if info.flag_bits & 1:
                raise Unreadable("The zip has a password.", "Unpack it, and import its files.")
            # `zipfile` puts no bound on the memory that the other methods take.
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise Unreadable(
                    "The zip is compressed with another method than Deflate.",
                    "Unpack it, and import its files.",
                )
        return [info for info in infos if not _LITTER.search(info.filename)]


def _start(file: IO[bytes]) -> bytes:
    return start_of(iter(partial(file.read, HEAD_BYTES), b""))


def _folder(found: Found) -> str:
    return found.member.name.rpartition("/")[0]


def _swells(unpacked: int, packed: int) -> bool:
    return unpacked > max(RATIO_APPLIES_FROM, MAX_RATIO * packed)


def _is_zip(start: bytes) -> bool:
    return start.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def _in_number_order(info: zipfile.ZipInfo) -> str:
    stem = info.filename.lower().removesuffix(".json")
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), stem)
