"""Reading a path, an open file or a DataFrame as text or cells."""

import io
import os
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

lazy import chardet

from exactrsa.core.labels import format_value
from exactrsa.errors import ModelError, TooLargeError, prefix_errors
from exactrsa.io.data_frames import read_data_frame
from exactrsa.io.markdown import strip_code_fence
from exactrsa.io.typed_cells import CellGrid
from exactrsa.io.workbooks import ZIP_SIGNATURE, read_workbook

MAX_TABLE_BYTES = 64 * 2**20  # a larger file takes gigabytes of memory as rows of cells


class FileContent(NamedTuple):
    """A source's `text`, or its `grid` if it consists of cells. `name` is for messages."""

    name: str
    text: str = ""
    grid: CellGrid | None = None

    def split_lines(self) -> list[str]:
        return io.StringIO(self.text, newline="").readlines()


class DataFrameLike(Protocol):
    def to_csv(self) -> str | None: ...


type FileSource = str | os.PathLike[str] | IO[Any] | DataFrameLike | FileContent


def is_open_file(source: object) -> bool:
    return hasattr(type(source), "read")  # of the type, since a DataFrame may have such a column


def get_source_path(source: FileSource) -> Path | None:
    """Return the path of `source`, or None if it has none."""
    name = getattr(source, "name", None) if is_open_file(source) else source
    if isinstance(name, str | os.PathLike) and "\0" not in str(name):
        return Path(name)
    return None


def _read_content(source: Any, max_size: int) -> str | bytes:
    try:
        if hasattr(source, "read"):
            return source.read(max_size)
        with open(source, "rb") as file:
            return file.read(max_size)
    except UnicodeError:
        raise ModelError("it was opened in the wrong encoding. Open it with 'rb'.") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is closed, or not open for reading"
        raise ModelError(f"cannot be read: {cause}.") from None


def _decode_text(data: bytes) -> str:
    era = chardet.EncodingEra.MODERN_WEB
    encoding = chardet.detect(data, encoding_era=era, max_bytes=len(data))["encoding"]
    hint = 'In a spreadsheet, save it as .xlsx or "CSV UTF-8".'
    if encoding is None:
        raise ModelError(f"this is not text. {hint}")
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        raise ModelError(f"this is not valid {encoding} text: {error}. {hint}") from None


def read_file(source: FileSource, max_bytes: int = MAX_TABLE_BYTES) -> FileContent:
    if isinstance(source, FileContent):
        return source
    if hasattr(source, "to_csv"):
        return FileContent("the DataFrame", grid=read_data_frame(source))
    path = get_source_path(source)
    if path is None and not hasattr(source, "read"):
        raise ModelError(
            f"Give a file's path, an open file or a DataFrame, not {format_value(source)}."
        )
    name = str(path or "the open file")
    with prefix_errors(name):
        content = _read_content(source, max_bytes + 1)
        if len(content) > max_bytes:
            raise TooLargeError(
                f"the file is larger than {max_bytes // 2**20} MB. "
                "Check that it is the right file, or remove the data that are not needed."
            )
        if not content:
            return FileContent(name)
        if isinstance(content, bytes) and content.startswith(ZIP_SIGNATURE):
            sheet_suffix, grid = read_workbook(content, max_bytes)
            return FileContent(name + sheet_suffix, grid=grid)
        text = content if isinstance(content, str) else _decode_text(content)
        return FileContent(name, strip_code_fence(text.removeprefix("\ufeff")))
