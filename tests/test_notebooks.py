"""The notebooks, as committed and run afresh. `python -m tests.test_notebooks [FILE...]` renews their outputs."""

import os
import re
import runpy
import shutil
import sys
from pathlib import Path

import nbformat
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"), key=lambda path: int(path.name.partition("-")[0]))
MACHINE_PATH = re.compile(r"/(work|tmp|root|home|Users)/|site-packages|[A-Z]:\\Users")

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def execute(path, folder):
    """Return the notebook, run in `folder` by this interpreter."""
    notebook = nbformat.read(path, as_version=4)
    # With no folders to search, "python3" can only mean the ipykernel of this interpreter.
    manager = AsyncKernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(notebook, manager, timeout=900, record_timing=False, coalesce_streams=True)
    return client.execute(cwd=str(folder), cleanup_kc=True)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def outputs(notebook):
    return [output for cell in code_cells(notebook) for output in cell.outputs]


def has_figure(notebook):
    return any("image/png" in output.get("data", {}) for output in outputs(notebook))


def texts(notebook):
    yield from (cell.source for cell in notebook.cells)
    for output in outputs(notebook):
        yield output.get("text", "")
        yield from (value for kind, value in output.get("data", {}).items() if kind.startswith("text/"))


def test_the_readme_lists_every_notebook():
    listed = re.findall(r"\]\((\S+\.ipynb)\)", (FOLDER / "README.md").read_text(encoding="utf-8"))
    assert NOTEBOOKS
    assert listed == [path.name for path in NOTEBOOKS]


@each_notebook
def test_committed_notebook_is_a_clean_run(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    assert not [out for out in outputs(notebook) if out.output_type == "error" or out.get("name") == "stderr"]
    assert not [text for text in texts(notebook) if MACHINE_PATH.search(text)]
    assert has_figure(notebook)
    assert notebook.metadata.kernelspec.name == "python3"
    assert notebook.cells[-1].cell_type == "markdown"
    assert notebook.cells[-1].source.startswith("## What to conclude\n")


def test_the_origins_layouts_become_the_tidy_tables(tmp_path, sets):
    """The files have the headers of those at the origins."""
    files = {
        "answer.csv": "question,worker,answer\n1,a,25",
        "truth.csv": "question,truth\n1,37",
        "annotations.csv": "split,audio_filename,annotator_id,1-1_small_presence,1_engine_presence,8_dog_presence\n"
        "validate,x.wav,0,1,1,0\nvalidate,x.wav,7,1,1,1\nvalidate,x.wav,-1,0,0,1\ntrain,y.wav,7,0,0,0",
        "music_genre_mturk.csv": "id,annotator,feature0,class\npop.1.mp3,a,0.5,rock\npop.1.mp3,b,0.5,pop",
        "music_genre_test.csv": "id,feature0,class\njazz.2.mp3,0.25,jazz",
        "offensiveness/raw_data.csv": "instance_id,user_id,text,offensiveness,gender,race,age,occupation,education\n"
        '5,0,"a, b",1.0,Man,White,35-39,x,y\n6,0,c,3.0,Man,White,35-39,x,y',
        "data/vicuna80/prompts/vicuna_questions.jsonl": '{"question_id": 7, "category": "math"}',
        "data/vicuna80/generations/answer_bard.jsonl": '{"question_id": 7, "text": "ab"}',
        "data/vicuna80/generations/answer_vicuna-13b.jsonl": '{"question_id": 7, "text": "abc"}',
        "data/vicuna80/ratings-gpt4/answer_bard-vs-answer_vicuna-13b-gpt4-reviewer_threeclass.jsonl": (
            '{"question_id": 7, "score": 2}\n{"question_id": 7, "score": 3}'
        ),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    origins = runpy.run_path(str(FOLDER / "origins.py"))
    found = {name: origins[name](str(tmp_path)) for name in ("emotion", "music", "popquorn", "sonyc", "vicuna80")}
    for name, tables in found.items():
        tidy = origins["load"](name)
        assert all(table.columns[0] == tidy[key].columns[0] for key, table in tables.items())
    assert found["emotion"]["label"].columns.tolist() == ["task", "worker", "label"]
    assert [x.to_numpy().tolist() for x in found["sonyc"].values()] == [
        [["x.wav", 7, "engine|dog"]],
        [["x.wav", "engine"]],
    ]
    assert found["music"]["truth"].to_numpy().tolist() == [["pop.1.mp3", "pop"]]
    assert found["music"]["features_test"].to_numpy().tolist() == [["jazz.2.mp3", 0.25]]
    assert found["popquorn"]["label"].to_numpy().tolist() == [[5, 0, 1], [6, 0, 3]]
    assert found["vicuna80"]["pairs"].iloc[0].tolist() == [7, "right", "math", "gpt4", "bard", 2, "vicuna-13b", 3]
    assert len(found["popquorn"]["workers"]) == 1


@pytest.mark.notebooks
@pytest.mark.usefixtures("public_data", "sets")
@each_notebook
def test_notebook_runs_in_quick_mode(path, tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESCROWD_QUICK", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shutil.copy(FOLDER / "origins.py", tmp_path)
    monkeypatch.delenv("MPLBACKEND", raising=False)  # It would keep the figures out of the notebook.
    assert has_figure(execute(path, tmp_path))


if __name__ == "__main__":
    os.environ["PYTHONWARNINGS"] = "ignore:IProgress not found"  # The benchmarks' peers bring tqdm, which says that.
    for path in map(Path, sys.argv[1:] or NOTEBOOKS):
        print(path.name, flush=True)
        nbformat.write(execute(path, path.parent), path)
