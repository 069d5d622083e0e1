"""What this book needs and Jupyter Book's settings cannot say."""

import os
from functools import partialmethod

from docutils import nodes
from nbclient import NotebookClient
from PIL import Image
from traitlets.config import Config


def offer_buttons(app, config):
    """Link to the repository, and launch from it, only when its address is known."""
    options = config.html_theme_options
    if options["repository_url"]:
        options["use_repository_button"] = True
    else:
        options["launch_buttons"] = {}


def describe_figures(app, doctree):
    """Give each figure the description that rbss.plotting.show wrote into its PNG."""
    for image in doctree.findall(nodes.image):
        if "alt" not in image and image["uri"].endswith(".png"):
            _, path = app.env.relfn2path(image["uri"])
            with Image.open(path) as picture:
                image["alt"] = picture.info.get("Description", "")


def hide_test_marks(app, doctree):
    """Take nbval's marks, which mean nothing to a reader, out of the code on show."""
    for block in doctree.findall(nodes.literal_block):
        if "# NBVAL_CHECK_OUTPUT\n" in block.rawsource:
            block.rawsource = block.astext().replace("# NBVAL_CHECK_OUTPUT\n", "")
            block[:] = [nodes.Text(block.rawsource)]


def skip_tuple_fields(app, what, name, member, skip, options):
    """Leave out a named tuple's fields, which its own docstring describes."""
    return True if str(member.__doc__).startswith("Alias for field number") else None


def setup(app):
    # The chapters' matrices are small: more threads gain little, and stall on a busy machine.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # ipykernel warns of every unencrypted kernel, and MyST-NB passes no settings to nbclient.
    encrypted = Config({"KernelManager": {"transport_encryption": "auto"}})
    NotebookClient.__init__ = partialmethod(NotebookClient.__init__, config=encrypted)
    app.connect("doctree-read", hide_test_marks)
    app.connect("autodoc-skip-member", skip_tuple_fields)
    app.connect("config-inited", offer_buttons)
    # Before Sphinx's image collector, which rewrites each uri.
    app.connect("doctree-read", describe_figures, priority=400)
    return {"parallel_read_safe": True}
