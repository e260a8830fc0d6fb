"""The configuration of the site. Its source is the whole repository, so links between files also work on GitHub."""

import sys
from pathlib import Path

import bayescrowd

PARTS = Path(__file__).parent / "_site"
sys.path.insert(0, str(PARTS))

project = "bayescrowd"
author = "The bayescrowd developers"
copyright = f"2026 {author}"
release = bayescrowd.__version__

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx-mathjax-offline",
    "sphinx_copybutton",
    "site_hooks",
]

root_doc = "docs/index"
include_patterns = ["*.md", "docs/**.md", "docs/**.rst", "notebooks/*.md", "notebooks/*.ipynb", "paper_repro/*.md"]
exclude_patterns = [".*", "**/.*", "build", "site", "docs/_site"]
templates_path = [str(PARTS / "templates")]  # Autosummary would look for a relative path in the source folder.

# A reference that leads nowhere is an error. Types without a page are exempt, since inventories need a network.
nitpicky = True
nitpick_ignore_regex = [
    ("py:.*", r"(arviz|concurrent|matplotlib|pandas|pathlib|pymc|xarray)\..*"),
    ("py:class", "Model|dict|float|list|str|tensor|tuple"),
]

myst_enable_extensions = ["dollarmath"]
myst_dmath_allow_space = False  # As on GitHub, so that two prices do not make an equation.
myst_fence_as_directive = ["math"]
myst_heading_anchors = 4
nb_execution_mode = "off"

default_role = "py:obj"
highlight_language = "text"  # For the equations in docstrings.
add_module_names = False
autodoc_typehints = "none"
autosummary_generate = ["docs/reference/api.md"]
napoleon_attr_annotations = False
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False

# The methods and properties that the reference shows, by base class. All others are the package's own business.
PUBLIC_MEMBERS = {
    "Answers": """from_frame from_wide concat to_frame with_gold without_gold with_tasks with_workers with_task_counts
        mask_workers subset votes_on describe gold notices n_votes n_tasks n_workers n_classes n_items n_ties""",
    "Votes": "written_out",
    "Model": """fit sample simulate maximum_likelihood paper ordinal_basis with_priors prior_predictive to_pymc
        from_trace describe""",
    "Fit": """labels values scores tasks tags ranking workers effects categories opinions expected_scores
        win_probability tie_probability predict update posterior_predictive to_arviz save describe converged
        is_posterior""",
    "Graph": "observe covariates add_dim",
    "BudgetPlan": "for_budget for_accuracy",
    "PredictiveCheck": "passed",
}
TO_OVERRIDE = {"LabelModel", "NumberModel", "OrderModel", "RankModel", "TagModel"}
BASELINES = {"MajorityVote", "Mean", "Median"}  # They have no graph, and refuse whatever needs one.


def public_members(cls: type) -> list[str]:
    """Return the names of the members that a class's page shows, including inherited ones."""
    if cls.__name__ in BASELINES:
        return ["fit", "describe"]
    names = [name for base in reversed(cls.__mro__) for name in PUBLIC_MEMBERS.get(base.__name__, "").split()]
    # A dataclass's field is documented with its class, even where it shares its name with another class's property.
    fields = getattr(cls, "__dataclass_fields__", ())
    hooks = ["define", "settle"] if cls.__name__ in TO_OVERRIDE else []
    return hooks + [name for name in names if hasattr(cls, name) and name not in fields]


autosummary_context = {"members_of": lambda module, name: public_members(getattr(sys.modules[module], name))}
suppress_warnings = ["config.cache"]  # That function cannot be pickled, which only costs a full rebuild.

html_theme = "furo"
html_title = f"bayescrowd {release}"
html_static_path = ["_site/static"]
html_css_files = ["site.css"]
html_copy_source = False
copybutton_exclude = ".linenos, .gp, .go"
copybutton_selector = "div:not(.highlight-text, .output) > div.highlight > pre"
