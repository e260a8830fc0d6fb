"""Lanes against NumPy, kernels on more classes than lanes, and the cache of compiled code."""

import ast
import importlib
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax

import bayescrowd as bc
from bayescrowd.labels.fast.effects import KernelDensity
from bayescrowd.support.arrays import flatten
from bayescrowd.support.lanes import WIDTH, exp, load, log, store
from tests.cases import cases, task_likelihoods
from tests.helpers import density_of

PACKAGE = Path(bc.__file__).parent


@numba.njit
def exps_and_logs(values, exps, logs):
    for n in range(0, len(values), WIDTH):
        store(exps, n, exp(load(values, n)))
        store(logs, n, log(load(values, n)))


def of_lanes(values):
    results = np.full((2, len(values) + WIDTH), -1.0)
    exps_and_logs(np.array(values, float), results[0, :-WIDTH], results[1, :-WIDTH])
    assert (results[:, -WIDTH:] == -1).all()  # Nothing is written past an array's end.
    return results[:, :-WIDTH]


@pytest.mark.both_stacks
def test_exp_and_log_are_numpys_to_the_last_digits():
    rng = np.random.default_rng(0)
    powers = np.append(rng.uniform(-700, 700, 50_001), rng.normal(0, 1, 50_000) * 10.0 ** rng.integers(-12, 1, 50_000))
    assert_allclose(of_lanes(powers)[0], np.exp(powers), rtol=6e-16, atol=0)
    assert_allclose(of_lanes(np.exp(powers))[1], np.log(np.exp(powers)), rtol=6e-16, atol=0)


def test_exp_and_log_at_the_ends_of_their_range():
    assert_array_equal(
        of_lanes([-np.inf, -1e300, -800, 0, 800, np.inf, np.nan])[0], [0, 0, 0, 1, np.inf, np.inf, np.nan]
    )
    assert_array_equal(of_lanes([0, 1, np.inf, np.nan])[1], [-np.inf, 0, np.inf, np.nan])


def many_classes(n_tasks, votes_per_task):
    sizes = {"n_tasks": n_tasks, "n_workers": votes_per_task + 1, "votes_per_task": votes_per_task}
    crowd = bc.OneCoin().simulate(n_classes=WIDTH + 3, **sizes)
    return bc.Votes.from_frame(crowd.data.to_frame(), order=range(WIDTH + 3), gold={0: WIDTH + 1})


@numba.njit
def copy_middle_row(rows, into):
    for n in range(0, rows.shape[1], WIDTH):
        store(into, (1, n), load(rows, (1, n)))


@pytest.mark.both_stacks
def test_a_store_fills_its_row_and_spares_the_next():
    for length in range(1, 2 * WIDTH + 2):
        rows, into = np.arange(3.0 * length).reshape(3, -1), np.full((3, length), -1.0)
        copy_middle_row(rows, into)
        assert_array_equal(into, np.where([[False], [True], [False]], rows, -1))


@cases("ds", "glad", "mmce-ordinal", "hierarchical")
def test_the_e_step_on_more_classes_than_lanes(case):
    votes = many_classes(n_tasks=4, votes_per_task=3)
    steps = case.model.route(votes)
    params = steps.draw_prior(np.random.default_rng(0))
    joint = np.log(params["prevalence"] * task_likelihoods(case, steps.reported(params, steps.start()), votes))
    joint[0, np.arange(votes.n_classes) != WIDTH + 1] = -np.inf
    probabilities, log_likelihood = steps.e_step(params)
    assert_allclose(probabilities, softmax(joint, axis=1), rtol=1e-10)
    assert_allclose(log_likelihood, logsumexp(joint, axis=1), rtol=1e-12)


@cases("glad", "mmce", "hierarchical")
def test_gradients_on_many_classes_and_votes_whose_product_would_underflow(case):
    votes = many_classes(n_tasks=3, votes_per_task=400)
    model, _ = case.model.settled(votes)
    steps = model.route(votes)
    params = steps.draw_prior(np.random.default_rng(0))
    ours = KernelDensity(steps, params, jacobian=True)
    confusion = steps.confusion(params)
    graph = density_of(model, votes, params, jacobian=True)
    vector = flatten(ours.unconstrain(params))
    assert_allclose(np.append(*ours(vector)), np.append(*graph(vector)), rtol=1e-9, atol=1e-9)
    assert_allclose(confusion, model.graph_route(votes).reported(params, steps.start())["confusion"], atol=1e-12)


def test_kernels_use_only_code_that_their_caches_name_covers():
    names = [
        module.name for module in pkgutil.walk_packages(bc.__path__, "bayescrowd.") if "__main__" not in module.name
    ]
    values = [value for name in names for value in vars(importlib.import_module(name)).values()]
    functions = {value.py_func for value in values if isinstance(value, numba.core.dispatcher.Dispatcher)}
    assert len(functions) > 20
    for function in functions:
        imported = {
            alias.asname or alias.name
            for node in ast.walk(ast.parse(Path(function.__code__.co_filename).read_text()))
            if isinstance(node, ast.ImportFrom)
            and re.match(r"bayescrowd(?!\.support\.lanes|\.labels\.tables|\.rankings\.stretch)", node.module)
            for alias in node.names
        }
        used = imported & set(function.__code__.co_names)
        assert all(numba.extending.is_jitted(function.__globals__[name]) for name in used), function


KERNEL = """
import sys, numpy as np
from bayescrowd.labels.tables import posterior
from bayescrowd.support.progress import Progress, showing
with showing(len(sys.argv) == 1), Progress(""):
    print(posterior(np.zeros((1, 2)), np.zeros(2), np.full(1, -1, np.int32))[1][0].round(3))
"""


@pytest.fixture
def install(tmp_path):
    """A copy of the package without any cache, and a way to run Python on it."""
    shutil.copytree(PACKAGE, tmp_path / "bayescrowd", ignore=shutil.ignore_patterns("*.nb?"))

    def run(*arguments, home=tmp_path / "home"):
        unset = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
        environment = {name: value for name, value in os.environ.items() if name not in unset} | {"HOME": str(home)}
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip(), done.stderr

    return run


@pytest.mark.slow
def test_an_upgrade_of_a_called_kernel_is_never_served_from_the_cache(install, tmp_path):
    assert install("-c", KERNEL, "without progress") == ("0.693", "")
    source = tmp_path / "bayescrowd/support/lanes.py"
    before = source.stat()
    source.write_text(source.read_text().replace("0.6931471803691238", "0.5931471803691238"))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    result, messages = install("-c", KERNEL)
    assert result == "0.593"
    assert "Compiling" in messages


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_costs_one_compilation(install, tmp_path, suffix):
    install("-c", KERNEL)
    for file in tmp_path.rglob(f"*.{suffix}"):
        file.write_bytes(file.read_bytes()[:50])
    (first, compiling), (second, cached) = (install("-c", KERNEL) for _ in range(2))
    assert first == second == "0.693"
    assert "Compiling" in compiling
    assert "Compiling" not in cached


GRAPH = """
import warnings, bayescrowd as bc
warnings.simplefilter("ignore")
votes = bc.OneCoin(prior_accuracy=0.8).simulate(n_tasks=60, n_workers=6, votes_per_task=4).data
print(bc.DawidSkene().sample(votes, draws=20, tune=20, chains=1, sampler="nuts").draws("prevalence").tolist())
"""


@pytest.mark.slow
def test_a_graph_gives_the_same_draws_with_a_new_a_warm_and_a_damaged_cache(tmp_path):
    def draws():
        environment = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={tmp_path}"}
        return subprocess.check_output([sys.executable, "-c", GRAPH], env=environment)

    new, warm = draws(), draws()
    files = list(tmp_path.rglob("*.nb?"))
    assert files
    for file in files:
        file.write_bytes(file.read_bytes()[:50])
    assert new == warm == draws()


@pytest.mark.slow
def test_a_cache_without_room_is_done_without(install):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert install("-c", no_room + KERNEL)[0] == "0.693"


@pytest.mark.slow
def test_a_read_only_install_caches_in_the_home_or_else_says_how(install, tmp_path, crowd):
    # Permissions do not bind root, but nobody can make a folder where a file is.
    for cache in list(tmp_path.rglob("__pycache__")):
        shutil.rmtree(cache)
    for module in list(tmp_path.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    crowd.data.to_frame().to_csv(tmp_path / "votes.csv", index=False)
    command = ["-m", "bayescrowd", "aggregate", "votes.csv", "--model", "ds"]
    (first, compiling), (second, cached), (third, homeless) = (
        install(*command, home=tmp_path / home) for home in ("home", "home", "votes.csv")
    )
    assert first == second == third
    assert compiling.count("Compiling for this machine") == 1
    assert "Compiling" not in cached
    assert "set NUMBA_CACHE_DIR" in homeless


@pytest.mark.slow
def test_the_package_runs_from_a_zip_file(install, tmp_path):
    shutil.make_archive(tmp_path / "package", "zip", tmp_path, "bayescrowd")
    script = f"import sys; sys.path.insert(0, 'package.zip')\n{KERNEL}print('.zip' in posterior.__code__.co_filename)"
    assert install("-c", script)[0].split() == ["0.693", "True"]
