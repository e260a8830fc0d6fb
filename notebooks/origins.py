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
EMOTION = f"{GITHUB}/zhydhkcws/crowd_truth_infer/8d216471071f09b9e474ee19f8d692447f982f88/datasets/f201_Emotion_FULL"
SONYC = f"{GITHUB}/bongjun/dcase2019-task5/9b2e251cd59c55c6e2ab001830edde1bccf3840f"
PRD = "https://github.com/bcdnlp/PRD/archive/35fb99e5d5c7a2f3535811f1edbe417da7563957.zip"


def load(name: str) -> Tables:
    """Return a set's tables by name."""
    if folder := os.environ.get("BAYESCROWD_SETS"):
        return {path.stem: pd.read_csv(path) for path in Path(folder, name).glob("*.csv")}
    return {each.__name__: each for each in (emotion, music, popquorn, sonyc, vicuna80)}[name]()


def emotion(origin: str = EMOTION) -> Tables:
    names = {"question": "task", "answer": "label"}
    files = {"label": "answer", "truth": "truth"}
    return {table: pd.read_csv(f"{origin}/{file}.csv").rename(columns=names) for table, file in files.items()}


def sonyc(origin: str = SONYC) -> Tables:
    """The verified recordings, with their coarse tags. Annotator 0 is the verdict of the project's team."""
    rows = pd.read_csv(f"{origin}/annotations.csv").query("split == 'validate'")
    ticks = rows.filter(regex=r"^\d_.*_presence$").rename(columns=lambda name: name.split("_")[1]) > 0
    table = pd.DataFrame({"task": rows["audio_filename"], "worker": rows["annotator_id"]})
    table["label"] = ["|".join(ticks.columns[row]) for row in ticks.to_numpy()]
    truth = table.query("worker == 0").drop(columns="worker").rename(columns={"label": "truth"})
    return {"label": table.query("worker > 0"), "truth": truth}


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
