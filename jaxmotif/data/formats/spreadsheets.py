"""Excel's and LibreOffice's workbooks."""

import io
from collections.abc import Iterator

from jaxmotif.data.formats import grids
from jaxmotif.data.formats.source import Source
from jaxmotif.data.table import Table
from jaxmotif.errors import InputError

_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods; .xls


def recognises(source: Source) -> bool:
    return bool(source.file.peek(4).startswith(_SIGNATURES))


def parse(source: Source) -> Iterator[Table]:
    import python_calamine as calamine

    try:
        book = calamine.load_workbook(io.BytesIO(source.file.read()))
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]
    except calamine.CalamineError:
        raise InputError(
            f"{source.path}: this is an archive, or a damaged or locked workbook; "
            "unpack it, or save the table as CSV"
        ) from None
    filled = [sheet for sheet in sheets if sheet.height]
    if len(filled) > 1:
        names = ", ".join(repr(sheet.name) for sheet in filled)
        raise InputError(f"{source.path}: it has the sheets {names}; save one in a file of its own")
    values = (row for sheet in filled for row in sheet.to_python(skip_empty_area=False))
    rows = enumerate(([grids.as_text(value) for value in row] for row in values), 1)
    return grids.parse((row for row in rows if any(row[1])), source)
