"""Sphinx settings for the manual as a site, which `bin/docs` builds."""

from importlib import metadata

project = "comoment"
release = metadata.version(project)
html_title = f"{project} {release}"
html_theme = "furo"
html_show_copyright = html_copy_source = False
html_show_search_summary = False  # It fetches pages, which a site opened from disk may not.

extensions = ["myst_parser", "sphinx.ext.autodoc"]
myst_enable_extensions = ["html_image"]
myst_heading_anchors = 3
nitpicky = True

default_role = "literal"  # Docstrings put code in single backticks.
add_module_names = False
toc_object_entries_show_parents = "hide"
autodoc_typehints = "none"  # Most inputs are Any: an array, a frame or a summary.
autodoc_member_order = "groupwise"
autodoc_inherit_docstrings = False
autodoc_default_options = {
    "members": True,
    "undoc-members": True,
    "inherited-members": "BaseEstimator,BaseException,tuple",
}


def relink_readme(app, path, page, text):
    """The README is the front page, so its links now start from inside docs/."""
    text[0] = text[0].replace("(docs/", "(").replace('"docs/', '"').replace("(LIC", "(../LIC")


def hide_repeats(app, what, name, value, skip, options):
    """A class's signature lists its fields, and every estimator has the same routing methods."""
    field = what == "class" and not (callable(value) or hasattr(value, "__get__"))
    return skip or field or name.endswith(("_request", "_routing"))


def drop_foreign_docstrings(app, what, name, value, options, lines):
    """Those that are inherited link into another project's manual."""
    if not (getattr(value, "__module__", None) or project).startswith(project):
        lines.clear()


def setup(app):
    app.connect("include-read", relink_readme)
    app.connect("autodoc-skip-member", hide_repeats)
    app.connect("autodoc-process-docstring", drop_foreign_docstrings)
