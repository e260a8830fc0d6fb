"""A Sphinx extension that lets the pages stay plain Markdown, and the reference show only what users call."""

import inspect
import re
import shutil
from pathlib import Path

from pygments.lexers.special import TextLexer
from sphinx.util.nodes import make_refnode

import bayescrowd as bc

GENERATED = "docs/reference/generated"
MODELS = (bc.LabelModel, bc.NumberModel, bc.OrderModel, bc.RankModel, bc.TagModel, bc.Mean, bc.Median)
INTERNAL_SETTINGS = ("replaced_priors", "held")
LISTED_PAGE = re.compile(r"^(?:- |\| )\[([^]]+)\]\(([^)#]+)\)", re.M)
REDIRECT = """<!doctype html>
<meta charset="utf-8">
<title>bayescrowd</title>
<meta http-equiv="refresh" content="0; url={0}">
<a href="{0}">Open the manual.</a>
"""


def remove_old_stubs(app, config):
    shutil.rmtree(Path(app.srcdir, GENERATED), ignore_errors=True)


def keep_outputs_in_build(app):
    """Keep the notebooks' pictures in build/. MyST-NB would put them beside the site, in the repository's root."""
    app.env.mystnb_config = app.env.mystnb_config.copy(output_folder=str(Path(app.srcdir, "build", "notebooks")))


def toctree(text, caption=""):
    entries = "".join(f"{title} <{path}>\n" for title, path in LISTED_PAGE.findall(text))
    return "\n```{toctree}\n:hidden:\n" + f":caption: {caption}\n" * bool(caption) + f"\n{entries}```\n"


def add_navigation(app, docname, source):
    """Make the sidebar from the lists of links on the front page, and from the table of notebooks."""
    if docname == app.config.root_doc:
        _, *parts = re.split(r"^### (.+)$", source[0], flags=re.M)
        source[0] += "".join(toctree(text, caption) for caption, text in zip(parts[::2], parts[1::2], strict=True))
    elif docname == "notebooks/README":
        source[0] += toctree(source[0])
    elif docname == "README":  # It is built so that its links are checked, but the front page takes its place.
        source[0] = f"---\norphan: true\nnosearch: true\n---\n{source[0]}"


def link_pages(app, what, name, obj, options, lines):
    lines[:] = [re.sub(r"\b(docs/[\w/-]+)\.md\b", r":doc:`/\1`", line) for line in lines]


def shorten_signature(app, what, name, obj, options, signature, returns):
    """Show a constructor only for models, since users make no other class directly."""
    if not inspect.isclass(obj) or issubclass(obj, Exception):
        return None
    if not issubclass(obj, MODELS):
        return "", None
    settings = [each for each in inspect.signature(obj).parameters.values() if each.name not in INTERNAL_SETTINGS]
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in settings])), None


def find_short_name(app, env, node, text):
    """Resolve a name such as `check` or `BudgetPlan`, whichever module's docstring mentions it."""
    if node["refdomain"] != "py":
        return None
    objects, target = env.get_domain("py").objects, node["reftarget"]
    classes = (name for name, entry in objects.items() if entry.objtype == "class" and name.endswith(f".{target}"))
    if entry := objects.get(f"bayescrowd.{target}") or objects.get(next(classes, None)):
        return make_refnode(app.builder, node["refdoc"], entry.docname, entry.node_id, text)
    return None


def add_entrance(app, error):
    if error is None and app.builder.name == "html":
        Path(app.outdir, "index.html").write_text(REDIRECT.format(f"{app.config.root_doc}.html"), encoding="utf-8")


def setup(app):
    for language in ("csv", "tsv"):
        app.add_lexer(language, TextLexer)
    app.connect("config-inited", remove_old_stubs)
    app.connect("builder-inited", keep_outputs_in_build, priority=900)
    app.connect("source-read", add_navigation)
    app.connect("autodoc-process-docstring", link_pages)
    app.connect("autodoc-process-signature", shorten_signature)
    app.connect("missing-reference", find_short_name)
    app.connect("build-finished", add_entrance)
