"""Public sets for the notebooks, read from where their authors keep them and returned as tidy tables.

Without a network, set BAYESCROWD_SETS to a folder that holds those tables as ``<set>/<table>.csv``.
"""

import os
import re
from pathlib import Path

import pandas as pd
import pooch

Tables = dict[str, pd.DataFrame]

GITHUB = "https://raw.githubusercontent.com"
MUSIC = f"{GITHUB}/shahanaibrahimosu/end-to-end-crowdsourcing/7653680c475ba8faa5d4a7b104b42a2a5204cef9/data/Music"
POPQUORN = f"{GITHUB}/Jiaxin-Pei/Potato-Prolific-Dataset/dbb118c29b3d9bcce5aa172d8249ded9ece4df84/dataset"
PRD = "https://github.com/bcdnlp/PRD/archive/35fb99e5d5c7a2f3535811f1edbe417da7563957.zip"


def load(name: str) -> Tables:
    """Return a set's tables by name."""
    if folder := os.environ.get("BAYESCROWD_SETS"):
        return {path.stem: pd.read_csv(path) for path in Path(folder, name).glob("*.csv")}
    return {"music": music, "popquorn": popquorn, "vicuna80": vicuna80}[name]()


def music(origin: str = MUSIC) -> Tables:
    """A song's id begins with its true genre."""
    names = {"id": "task", "annotator": "worker", "class": "label"}
    voted, test = (pd.read_csv(f"{origin}/music_genre_{part}.csv").rename(columns=names) for part in ("mturk", "test"))
    tables = {"label": voted[["task", "worker", "label"]]}
    for suffix, rows in {"": voted.drop_duplicates("task"), "_test": test}.items():
        tables[f"features{suffix}"] = rows.filter(regex="^task$|^feature")
        tables[f"truth{suffix}"] = rows[["task"]].assign(truth=rows["task"].str.partition(".")[0])
    return tables


def popquorn(origin: str = POPQUORN) -> Tables:
    names = {"instance_id": "task", "user_id": "worker", "offensiveness": "label"}
    rows = pd.read_csv(f"{origin}/offensiveness/raw_data.csv").rename(columns=names)
    workers = rows[["worker", "gender", "race", "age", "education"]].drop_duplicates("worker")
    return {"label": rows[["task", "worker", "label"]], "workers": workers}


def vicuna80(origin: str | None = None) -> Tables:
    """Each file holds one judge's verdicts on two systems in one order. Guanaco, which no LLM judged, is left out."""
    unpacked = Path(origin or os.path.commonpath(pooch.retrieve(PRD, None, processor=pooch.Unzip())))
    folder = unpacked / "data/vicuna80"

    def read(path: Path, column: str) -> pd.Series:
        return pd.read_json(path, lines=True).set_index("question_id")[column].rename_axis("task")

    categories, parts = read(folder / "prompts/vicuna_questions.jsonl", "category"), []
    for path in sorted(folder.glob("ratings-*/*.jsonl")):
        judge = path.parent.name.removeprefix("ratings-")
        if (
            found := re.match(f"answer_(.+)-vs-answer_(.+)-{judge}-reviewer", path.name)
        ) and "guanaco" not in path.name:
            rows = read(path, "score").map({1: "left", 2: "right", 3: "tie"}).to_frame("winner")
            rows = rows.assign(category=categories, worker=judge)
            for side, system in zip(("left", "right"), found.groups(), strict=True):
                lengths = read(folder / f"generations/answer_{system}.jsonl", "text").str.len()
                rows = rows.assign(**{side: system, f"{side}_length": lengths})
            parts.append(rows)
    return {"pairs": pd.concat(parts).reset_index()}
