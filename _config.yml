title: Robust Sparse Source Separation
author: The rbss developers
copyright: "2027"

repository:
  # The one place that holds the project's address on GitHub. Setting it adds the Binder, Colab
  # and repository buttons; then run scripts/refresh_outputs.py --no-run to tell the notebooks.
  url: ""
  branch: main

launch_buttons:
  notebook_interface: jupyterlab
  binderhub_url: https://mybinder.org
  colab_url: https://colab.research.google.com

only_build_toc_files: true
exclude_patterns: [".*", "**/.*", _build, output]

execute:
  # A cache would show stale numbers after a change to rbss.
  execute_notebooks: force
  timeout: 600
  show_tb: true

bibtex_bibfiles: [book/references.bib]

sphinx:
  recursive_update: true
  local_extensions:
    book_hooks: book/_ext
  config:
    # Listed in full to leave out sphinx_thebe, which puts a script error on every page.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinxcontrib.bibtex
      - sphinx_exercise
      - sphinx-mathjax-offline
      - book_hooks
    project: Robust Sparse Source Separation
    language: en
    autodoc_member_order: bysource
    autodoc_typehints: none
    autodoc_preserve_defaults: true
    default_role: literal
    napoleon_attr_annotations: false
    napoleon_use_ivar: true
    napoleon_use_rtype: false
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    myst_dmath_double_inline: true
    myst_heading_anchors: 3
    nb_merge_streams: true
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_context:
      # The figures are drawn on white.
      default_mode: light
    html_theme_options:
      # Without this the search box is doubled, and the menu does not open on a phone.
      navbar_persistent: []
