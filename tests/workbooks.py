"""Workbooks written as bare XML, with cells that no spreadsheet library would write."""

import io
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from string import ascii_uppercase

_SCHEMAS = "http://schemas.openxmlformats.org"
_OASIS = "urn:oasis:names:tc:opendocument:xmlns"


def archive(members: Mapping[str, str | bytes]) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as zipped:
        for name, content in members.items():
            zipped.writestr(name, content, zipfile.ZIP_STORED if name == "mimetype" else zipfile.ZIP_DEFLATED)
    return file.getvalue()


def xlsx(rows: Mapping[int, Sequence[str]]) -> bytes:
    """Return a workbook with rows at the given numbers, in which equal texts are one shared string."""
    strings: dict[str, int] = {}

    def row(number: int) -> str:
        cells = (
            f'<c r="{ascii_uppercase[n]}{number}" t="s"><v>{strings.setdefault(text, len(strings))}</v></c>'
            if text
            else f'<c r="{ascii_uppercase[n]}{number}" s="0"/>'
            for n, text in enumerate(rows[number])
        )
        return f'<row r="{number}">{"".join(cells)}</row>'

    def link(kind: str, target: str) -> str:
        relation = f'Type="{_SCHEMAS}/officeDocument/2006/relationships/{kind}" Target="{target}"'
        return f'<Relationships><Relationship Id="rId1" {relation}/></Relationships>'

    return archive(
        {
            "_rels/.rels": link("officeDocument", "xl/workbook.xml"),
            "xl/_rels/workbook.xml.rels": link("worksheet", "worksheets/sheet1.xml"),
            "xl/workbook.xml": f'<workbook xmlns:r="{_SCHEMAS}/officeDocument/2006/relationships"><sheets>'
            '<sheet name="votes" r:id="rId1"/></sheets></workbook>',
            "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{''.join(map(row, rows))}</sheetData></worksheet>",
            "xl/sharedStrings.xml": f"<sst>{''.join(f'<si><t>{text}</t></si>' for text in strings)}</sst>",
        }
    )


def ods(runs: Iterable[tuple[int, Sequence[str]]]) -> bytes:
    """Return a workbook with runs of equal rows, each padded to the sheet's edge as LibreOffice pads them."""

    def cell(text: str) -> str:
        content = f' office:value-type="string"><text:p>{text}</text:p></table:table-cell>'
        return f"<table:table-cell{content if text else '/>'}"

    rows = "".join(
        f'<table:table-row table:number-rows-repeated="{n_times}">{"".join(map(cell, cells))}'
        '<table:table-cell table:number-columns-repeated="1000"/></table:table-row>'
        for n_times, cells in runs
    )
    spaces = " ".join(f'xmlns:{name}="{_OASIS}:{name}:1.0"' for name in ("office", "table", "text"))
    return archive(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="votes">{rows}</table:table></office:spreadsheet></office:body>'
            "</office:document-content>",
        }
    )
