# From the project's root: micromamba create -f environment.yml (or conda, or mamba).
# Binder builds from this file too.
name: rbss
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - numpy
  - scipy
  - pywavelets
  - matplotlib-base
  - bokeh
  - pandas
  - scikit-learn
  - papermill
  - jupyterlab
  - jupyter-book>=1.0.3,<2
  - cvxpy
  - distributed
  - nbval
  - pytest
  - pytest-xdist
  - pip
  - pip:
      - -e .[notebooks]
      - jupyterlab-myst
      - playwright
      - pypdf
      - sphinx-exercise
      - sphinx-mathjax-offline
