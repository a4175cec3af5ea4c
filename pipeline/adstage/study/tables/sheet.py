"""The cells of a CSV, TSV or xlsx file, as people save them."""

import csv
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import closing
from datetime import date
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from adstage.study.problems import StudyError
from adstage.study.tables.headers import is_known
from adstage.study.tsv import unescape

# NACC's whole UDS, the largest table in the field, has about 200,000 rows of 2,000 columns.
MAX_ROWS = 1_000_000
MAX_COLUMNS = 20_000
MAX_BYTES = 2_000_000_000
# How far down the header may lie, below titles, comments and empty rows.
HEADER_ROWS = 50
_SAMPLE = 5_000

Row = tuple[int, list[str]]
"""A row's number in the file, and its cells."""
Known = Callable[[str], bool]
Chooser = Callable[[list[str]], Collection[str]]


def read_sheet(path: Path, known: Known = is_known, choose: Chooser = list) -> pd.DataFrame:
    """Stripped text cells under the header, indexed by their row in the file.

    The header is the row with most `known` cells. `choose` picks the columns worth keeping.
    """
    header, rows = read_rows(path, known, choose)
    return pd.DataFrame(list(rows.values()), list(rows), header, dtype=object)


def read_rows(
    path: Path, known: Known = is_known, choose: Chooser = list
) -> tuple[list[str], dict[int, list[str]]]:
    try:
        _limit(path, path.stat().st_size, MAX_BYTES, "bytes")
        read = _workbook_rows if path.suffix.lower() in (".xlsx", ".xlsm") else _text_rows
        with closing(read(path, known)) as rows:
            return _under_header(path, rows, known, choose)
    except OSError as error:
        raise StudyError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except csv.Error as error:
        raise StudyError(f"{path} cannot be read: {error}. Look for an unclosed quote.") from error


def _limit(path: Path, found: int, most: int, things: str) -> None:
    if found > most:
        raise StudyError(f"{path} has more than {most:,} {things}. Save only what is needed.")


def _under_header(
    path: Path, rows: Iterator[Row], known: Known, choose: Chooser
) -> tuple[list[str], dict[int, list[str]]]:
    top = list(islice(rows, HEADER_ROWS))
    if not any(cell.strip() for _, cells in top for cell in cells):
        raise StudyError(f"{path} is empty. It needs a row of headers, then the data.")
    _limit(path, max(len(cells) for _, cells in top), MAX_COLUMNS, "columns")
    position, _ = _header([cells for _, cells in top], known)
    written = top[position][1]
    header = _distinct([" ".join(cell.split()) for cell in written])
    wanted = set(choose(header))
    places = [place for place, name in enumerate(header) if name in wanted]

    body: dict[int, list[str]] = {}
    for number, cells in chain(top[position + 1 :], rows):
        if cells == written or not "".join(cells).strip() or (header[1:] and _is_remark(cells)):
            continue
        _limit(path, len(body) + 1, MAX_ROWS, "rows")
        if "".join(cells[len(header) :]).strip():
            raise StudyError(
                f"{path}, row {number}: {len(cells)} cells under {len(header)} headers. "
                "Give each column a header, and quote any cell that holds the separator."
            )
        cells += [""] * (len(header) - len(cells))
        kept = [cells[place].strip() for place in places]
        body[number] = [unescape(cell) for cell in kept] if "'" in "".join(kept) else kept
    return [header[place] for place in places], body


def _is_remark(cells: list[str]) -> bool:
    """A comment, footnote or rule: a sentence or a line in the first cell, and nothing else."""
    if re.match(r"\s*#\s", cells[0]):
        return True
    sentence = re.search(r"^\*|: | = |\S \S+ \S|^[-=_`]{3}", cells[0])
    return bool(sentence) and not "".join(cells[1:]).strip()


def _header(rows: list[list[str]], known: Known) -> tuple[int, tuple[int, int]]:
    """Where the header is, and how like one it looks: its known cells, then its filled ones."""
    filled = [[cell.strip() for cell in cells if cell.strip()] for cells in rows]
    widest = max(map(len, filled), default=0)
    scores = [(sum(known(c) for c in cells if not c[0].isdigit()), len(cells)) for cells in filled]
    best = max(scores, default=(0, 0))
    if best[0]:
        return scores.index(best), best
    position = next((at for at, cells in enumerate(filled) if 2 * len(cells) > widest), 0)
    return position, best


def _distinct(header: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for name in header:
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _text_rows(path: Path, known: Known) -> Generator[Row]:
    # A stray byte in a column that is never used must not stop a study; used cells are checked.
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        top = list(islice(file, HEADER_ROWS))
        if top and re.match("\ufffd\ufffd|PK\x03|\x1f\ufffd|\\$FL2", top[0]):
            raise StudyError(f"{path} is not UTF-8 text. Save it as CSV UTF-8 or as xlsx.")
        separator = _separator(top, known)
        # Old downloads from ADNI hold NUL bytes.
        lines = (line.replace("\0", "") for line in chain(top, file))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        number = 0
        for cells in reader:
            spans, number = reader.line_num - number, reader.line_num
            if spans > 1 and any(c.count(separator) > len(cells) and "\n" in c for c in cells):
                raise StudyError(f"{path}, row {number - spans + 1}: a quote is never closed.")
            yield number, cells or [""]


def _separator(lines: list[str], known: Known) -> str:
    def score(separator: str) -> tuple[int, int]:
        # Line by line, and only their starts, so that a wrong separator makes no endless cell.
        starts = ([line[:_SAMPLE]] for line in lines)
        rows = [next(csv.reader(s, delimiter=separator, skipinitialspace=True)) for s in starts]
        return _header(rows, known)[1]

    best = max("\t;,|", key=score)
    return " " if not score(best)[0] and score(" ")[0] > 1 else best


def _workbook_rows(path: Path, known: Known) -> Generator[Row]:
    import openpyxl  # Slow to import, and most studies have no workbook.

    try:
        with zipfile.ZipFile(path) as archive:
            _limit(path, sum(part.file_size for part in archive.infolist()), MAX_BYTES, "bytes")
        with warnings.catch_warnings(action="ignore"):  # They are about styles, not values.
            book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        with closing(book):
            yield from _sheet_rows(_data_sheet(path, book, known))
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise StudyError(
            f"{path} is not a readable workbook. Save it again as xlsx, without a password."
        ) from error


def _data_sheet(path: Path, book: Any, known: Known) -> Any:
    sheets = [s for s in book.worksheets if s.sheet_state == "visible"]
    scores = [
        _header([cells for _, cells in islice(_sheet_rows(sheet), HEADER_ROWS)], known)[1][0]
        for sheet in sheets
    ]
    best = [sheet for sheet, score in zip(sheets, scores, strict=True) if score == max(scores)]
    if len(best) > 1 and max(scores):
        raise StudyError(
            f"{path}: the sheets {' and '.join(sheet.title for sheet in best)} each hold a table. "
            "Hide those that are not wanted, or save each as its own file."
        )
    return best[0]


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs write the wrong ones.
    for number, cells in enumerate(sheet.iter_rows(), 1):
        yield number, [_shown(cell) for cell in cells] or [""]


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, date):
        return value.strftime("%Y-%m-%d")
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if type(value) is int and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))  # The id that is shown as 0506.
    return "" if value is None else str(value)
