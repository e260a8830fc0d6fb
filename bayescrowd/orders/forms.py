"""The forms in which a table holds rankings, each turned into a row for every ranked item."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.columns import Column, columns_like, folded, pick, role_of
from bayescrowd.core.encoding import first_row, is_blank
from bayescrowd.core.rows import PEOPLE, as_list, named_like
from bayescrowd.support.errors import DataError, listing, note, plural, show

UNRANKED = 1e9  # The position of an item that was on offer, and is below those that have one.
_WORDS = {"best": 1.0, "most": 1.0, "worst": 2 * UNRANKED, "least": 2 * UNRANKED}
_ITEMS = (
    "item",
    "item_id",
    "candidate",
    "option",
    "alternative",
    "model",
    "system",
    "driver",
    "player",
    "team",
    "name",
)
_ORDERS = ("ranking", "order", "label", "answer", "response", "preferences")  # Columns in which a list is one.
_POSITIONS = ("position", "rank", "place", "pos", "finish")
_RANKINGS = (
    *("ranking", "ranking_id", "task", "task_id", "race", "race_id", "ballot", "ballot_id", "query", "query_id"),
    *("prompt", "question", "set", "round", "trial", "heat", "event", "game", "match", "contest", "id"),
)

_SHOWN = re.compile(r"(items?|options?|alternatives?|choices|shown)\d*")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_PLACE = re.compile(
    rf"(?:rank|place|position|choice|pick)?(\d+|{'|'.join(_ORDINALS)})(?:st|nd|rd|th)?(?:choice|place)?"
)
_POSITION = r"(?i)^[=t#]?\s*([0-9]+(?:[.,][0-9]+)?)\s*(?:st|nd|rd|th|\.|=)?$"
_SAMPLE, _GAPS = 200, ("", "na", "n/a", "nan", "null", "none", "-", "--")


@dataclass(frozen=True)
class Names:
    """The columns that the user named. A worker of False says that none holds who ranked."""

    ranking: Column | None = None
    item: Column | None = None
    position: Column | None = None
    worker: Column | None = None
    label: Column | None = None


def has_rankings(frame: pd.DataFrame, has_pairs: bool) -> bool:
    """Return whether a table is plainly in one of the forms, and has over two items a row if it might also be pairs."""
    if any(folded(name).startswith(("winner", "loser", "left")) for name in frame.columns):
        return False
    try:
        rows = _form(frame.head(_SAMPLE).reset_index(drop=True), Names(), [], [])
    except DataError:
        return not has_pairs
    return rows is not None and (not has_pairs or ("is_long" not in rows and rows.index.value_counts().max() > 2))


def entries(frame: pd.DataFrame, names: Names, source: str, notices: list[str]) -> pd.DataFrame:
    """Return the columns ranking, worker, item and position. ``vote`` tells apart the rankings of one table."""
    if frame.columns.has_duplicates:
        raise DataError(f"{source} has several columns of one name; give each its own.")
    for role, name in vars(names).items():
        if name is not None and name is not False:
            pick(frame, role, name, source)
    worker = _role(frame, names.worker, [*map(str, columns_like(frame, "worker")), *PEOPLE])
    free = frame.drop(columns=[x for x in (worker, names.item, names.position, names.label) if x in frame.columns])
    ranking = _role(free, names.ranking, [x for x in _RANKINGS if not _are_chains(free.get(named_like(free, [x])))])
    if (rows := _form(frame.reset_index(drop=True), names, [ranking, worker], notices, frame.index)) is None:
        raise DataError(
            f"cannot find rankings in {source} (found {listing(frame.columns, 20)}). Give it the columns ranking, item "
            "and position; a column of orders such as a>b>c; a column for each place or each item; or best and worst."
        )
    is_long = "is_long" in rows
    if is_long and ranking is None and worker is None:
        raise DataError(
            f"cannot tell which rows of {source} are one ranking; name that column with ranking= (--ranking)."
        )
    workers = pd.Series(ids.UNKNOWN, frame.index) if worker is None else frame[worker]
    numbers = pd.Series(
        pd.factorize(workers)[0] + 1 if is_long else np.arange(1, len(frame) + 1)
    )  # Never names, which masks hide.
    rankings, at = numbers if ranking is None else frame[ranking], rows.index.to_numpy()
    columns = {"ranking": rankings.array[at], "worker": workers.array[at], "vote": 0 * at if is_long else at}
    if not is_long and (n_empty := len(frame) - len(np.unique(at))):
        note(notices, f"Set aside {plural(n_empty, 'row')} of {source} without a ranking.")
    return pd.DataFrame(columns | {name: rows[name].array for name in ("item", "position")}, frame.index[at])


def _role(frame: pd.DataFrame, named: Column | None, usual: Sequence[str]) -> Column | None:
    return None if named is False else named_like(frame, usual if named is None else [named])  # type: ignore[list-item]


def _form(
    frame: pd.DataFrame, names: Names, taken: list[Any], notices: list[str], index: pd.Index | None = None
) -> pd.DataFrame | None:
    """Return each item and its position, under the number of its row."""
    free = frame.loc[:, ~frame.columns.isin([x for x in taken if x is not None]) & ~frame.columns.duplicated()]
    item, position = _role(free, names.item, _ITEMS), _role(free, names.position, _POSITIONS)
    if item is not None and position is not None and names.label is None:
        positions = _positions(free[position] if index is None else free[position].set_axis(index))
        return pd.DataFrame({"item": free[item], "position": np.nan_to_num(positions, nan=UNRANKED), "is_long": True})
    if names.label is not None:
        return _chains(free[_role(free, names.label, [])])
    forms: list[Callable[[pd.DataFrame, list[str]], pd.DataFrame | None]] = [
        _in_a_cell,
        _best_worst,
        _by_place,
        _by_item,
    ]
    return next((rows for form in forms if (rows := form(free, notices)) is not None), None)


def _positions(column: pd.Series, strict: bool = True) -> np.ndarray:
    """Return numbers, also from 2nd, =3, best and worst. A gap is NaN, and anything else is refused or else -1."""
    if column.dtype.kind in "iuf":
        return column.to_numpy(float, na_value=np.nan)
    codes, distinct = pd.factorize(column.astype(ids.TEXT))
    text = pd.Series(distinct, dtype=object).str.strip().str.lower()
    numbers = pd.to_numeric(text.str.extract(_POSITION)[0].str.replace(",", ".")).fillna(text.map(_WORDS))
    positions = np.append(numbers.where(numbers.notna() | text.isin(_GAPS), -1).to_numpy(float), np.nan)[codes]
    if strict and (bad := positions == -1).any():
        raise DataError(
            f"{show(column.iloc[bad.argmax()])} is not a position ({first_row(column, bad)}); give a number with 1 for "
            "the best, or leave the cell empty for an item that is below all the ranked ones."
        )
    return positions


def _are_chains(column: pd.Series | None) -> bool:
    if column is None or (cells := column.head(_SAMPLE).dropna()).empty:
        return False
    may_be_listed = folded(column.name) in _ORDERS
    is_chain = [bool(re.fullmatch(r"[^<>]+(>+[^<>]+)+", str(x)) or (may_be_listed and as_list(x))) for x in cells]
    return bool(np.mean(is_chain) > 0.5)


def _in_a_cell(frame: pd.DataFrame, notices: list[str]) -> pd.DataFrame | None:
    found = [name for name, column in frame.items() if _are_chains(column) and not _SHOWN.fullmatch(folded(name))]
    if len(found) > 1:
        raise DataError(f"several columns hold orders ({listing(found)}); name one with label= (--label).")
    return _chains(frame[found[0]]) if found else None


def _chains(column: pd.Series) -> pd.DataFrame:
    """Read ``a > b = c``, or a list from the best to the worst."""
    cells = column.dropna().map(lambda x: re.split(">+", str(x)) if (items := as_list(x)) is None else items).explode()
    rows = pd.DataFrame({"item": cells, "position": cells.groupby(level=0).cumcount() + 1.0})
    rows = rows.assign(item=rows["item"].map(lambda x: x.split("=") if isinstance(x, str) else x)).explode("item")
    rows["item"] = rows["item"].map(lambda x: x.strip() if isinstance(x, str) else x)
    return rows[~is_blank(rows["item"])]


def _best_worst(frame: pd.DataFrame, notices: list[str]) -> pd.DataFrame | None:
    best, worst = (named_like(frame, (x, f"{x}_item", y)) for x, y in (("best", "most"), ("worst", "least")))
    if best is None or worst is None:
        return None
    if not (names := [name for name in frame.columns if _SHOWN.fullmatch(folded(name))]):
        raise DataError(
            "best and worst choices need the items that were shown; add the columns item1, item2 and so on, or one "
            "column 'items' that joins them by |."
        )
    shown = _stacked(frame[names])["item"]
    if len(names) == 1:
        mark = next((x for x in "|;" if shown.astype(str).str.contains(x, regex=False).any()), ",")
        shown = shown.map(lambda x: as_list(x) or [part.strip() for part in str(x).split(mark)]).explode()
    positions, spelled = np.full(len(shown), UNRANKED), shown.map(ids.as_text).str.casefold()
    for name, place in ((best, 1), (worst, 2 * UNRANKED)):
        chosen = frame[name][~is_blank(frame[name])].map(ids.as_text).str.casefold()
        is_it = spelled.to_numpy(object) == chosen.reindex(shown.index).to_numpy(object, na_value="")
        if len(strays := chosen.index.difference(shown.index[is_it & (positions == UNRANKED)])):
            raise DataError(
                f"{show(frame[name][strays[0]])} in {show(name)} is not among its row's other items, in "
                f"{plural(len(strays), 'row')}; name an item that was shown, and not the same one as best and worst."
            )
        positions[is_it] = place
    return pd.DataFrame({"item": shown, "position": positions})


def _by_place(frame: pd.DataFrame, notices: list[str]) -> pd.DataFrame | None:
    found = {name: match[1] for name in frame.columns if (match := _PLACE.fullmatch(folded(name)))}
    places = {name: int(x) if x.isdigit() else _ORDINALS.index(x) + 1 for name, x in found.items()}
    if len(places) < 2 or not any(folded(name) != found[name] or not found[name].isdigit() for name in places):
        if len(places) < 3 or min(places.values()) != 1:
            return None
        if all((_positions(frame[name], strict=False) != -1).all() for name in places):
            raise DataError(
                "numbers under the headers 1, 2, 3 could be items by place or places by item; call the columns rank1, "
                "rank2 and so on for the first, or item_1, item_2 and so on for the second."
            )
    rows = _stacked(frame[list(places)])
    return pd.DataFrame({"item": rows["item"], "position": rows["column"].map(places).astype(float)})


def _by_item(frame: pd.DataFrame, notices: list[str]) -> pd.DataFrame | None:
    """Every row must hold places from 1 on, which ratings and counts of wins do not."""
    free = [x for x in frame.columns if not role_of(str(x)) and folded(x) not in _RANKINGS]
    table = pd.DataFrame({name: _positions(frame[name], strict=False) for name in free})
    is_place = (table >= 1) & (table <= len(free))
    table = table.loc[:, is_place.sum() > table.count() / 2]
    odd = table.notna() & ~is_place[table.columns]
    table = table.mask(odd)
    filled = table.dropna(how="all")
    could_be_places = [filled.eq(filled.rank(axis=1, method=x)) | filled.isna() for x in ("min", "dense", "average")]
    if (
        table.shape[1] < 3
        or not np.any([x.all(axis=1) for x in could_be_places], axis=0)[~odd.any(axis=1)[filled.index]].all()
    ):
        return None
    if frame.iloc[:, 0].astype(str).isin(table.columns).all():  # A matrix of wins.
        return None
    if odd.any(axis=None):
        name = odd.any().idxmax()
        raise DataError(
            f"{show(frame[name][odd[name]].iloc[0])} under {show(name)} is not a place; give a number from 1 on, or "
            "leave the cell empty if the item was not on offer."
        )
    others = [name for name in free if name not in table]
    notices.append(
        f"Read {listing(table.columns)} as items, with 1 for the best"
        + f", and not {listing(others)}" * bool(others)
        + "."
    )
    rows = _stacked(table)
    return pd.DataFrame({"item": rows["column"], "position": rows["item"].astype(float)})


def _stacked(frame: pd.DataFrame) -> pd.DataFrame:
    rows = frame.astype(object).melt(var_name="column", value_name="(cell)", ignore_index=False)
    rows = rows.rename(columns={"(cell)": "item"})
    return rows[~is_blank(rows["item"]) & ~rows["item"].astype(str).str.lower().isin(_GAPS)].sort_index(kind="stable")
