"""Finding the header among the titles and notes that people put above a table."""

from collections.abc import Collection, Sequence
from statistics import median_high

from bayescrowd.core.columns import USUAL_NAMES, folded
from bayescrowd.rankings.columns import ROLES

ROWS_SEARCHED = 40

_SIDES = {role: ROLES[role][:4] for role in ("left", "right", "loser")} | {"winner": ("winner",)}
_ROLE_OF = {folded(name): role for role, names in (_SIDES | USUAL_NAMES).items() for name in names}
_ID = ("Id", "ID", " ID")

Row = Sequence[str]


def roles_in(row: Row, named: Collection[str] = ()) -> set[str]:
    """Return the roles that a row's cells would name, if it were a header."""
    role_of = _ROLE_OF | {folded(name): name for name in named if name}
    return {role_of[name] for name in map(folded, row) if name in role_of}


def header_position(rows: Sequence[Row], named: Collection[str]) -> int:
    """Return the position of the row that starts the table, among a file's first rows of trimmed cells.

    That is the first row as wide as the table, unless a row near it names more roles.
    """
    used = [position for position, row in enumerate(rows) if any(row)]
    if not used:
        return 0
    reach = median_high(_reach(rows[position]) for position in used[len(used) // 2 :])

    def is_row(position: int) -> bool:
        row, last = rows[position], _reach(rows[position])
        # Without a header, a table may start with a row of few votes, whose labels recur below.
        recurs = last > 0 and sum(row[last] in other[last : last + 1] for other in rows[position + 1 :]) > 1
        return _filled(row) > 2 or (_filled(row) > 1 and last >= reach) or recurs

    start = next(filter(is_row, used), None)
    if start is None:
        return used[0]

    def n_roles(position: int) -> int:
        row = rows[position]
        # A word such as 'question' that other rows use too is a label.
        elsewhere = {cell for other in rows[position + 1 :] if sorted(other) != sorted(row) for cell in other}
        roles = roles_in([cell for cell in row if cell not in elsewhere], named)
        above = [p for p in used if start <= p < position]
        if len(roles) > 1 and above and _continues(row, rows[position - 1], roles):
            return 0
        if len(roles) > 1:
            follows_notes = len(above) < 2 or not any(rows[position - 1]) or max(_filled(rows[p]) for p in above) < 3
            return len(roles) * follows_notes
        starts_wide = len(above) == 1 and roles == {"task"} and roles_in([next(filter(None, row))])
        return len(roles) if position == start or starts_wide else 0

    return max([start, *used], key=n_roles)


def is_another_header(row: Row, header: Row) -> bool:
    """Return whether a row names columns, though not quite those of the header."""
    cells, names = [cell.lower() for cell in row if cell], {name.lower() for name in header}
    if len(set(cells)) < len(cells):
        return False
    roles, own_roles = roles_in(row), roles_in(header)
    if len(roles) > 1 and (set(cells) <= names or (len(own_roles) > 1 and own_roles - {"gold"} <= roles)):
        return True
    # Two shared words may be chance, as when the first row of triples is taken for a header.
    is_export = any(name.startswith(("answer.", "output:")) for name in names)
    return sum(cell in names and any(map(str.isalpha, cell)) for cell in cells) >= (2 if is_export else 3)


def spellings(header: Row) -> set[str]:
    """Return the ways in which a later header may write these names, or the usual ones."""
    usual = {name for names in USUAL_NAMES.values() for name in names}
    usual |= {name.replace("_", joint) for name in usual for joint in ("", " ")}
    usual |= {first[:-3] + id for name in usual if name.endswith("_id") for first in (name, name.title()) for id in _ID}
    return {case(name) for name in {*header, *usual} for case in (str, str.lower, str.upper, str.title)}


def _continues(row: Row, above: Row, roles: set[str]) -> bool:
    """Return whether a row is a task under a header, with labels such as 'question' and 'answer'."""
    is_as_wide = _filled(above) >= max(2, _filled(row) - 1) and _reach(above) >= _reach(row)
    return is_as_wide and roles <= {"task", "label", "gold"} and not roles_in([next(filter(None, row))])


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _reach(row: Row) -> int:
    return max(position for position, cell in enumerate(row) if cell)
