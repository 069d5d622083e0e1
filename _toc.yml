format: jb-book
root: book/intro
parts:
  - caption: Foundations
    numbered: 1
    chapters:
      - file: notebooks/primer
      - file: notebooks/sparse_bss
      - file: notebooks/outliers
  - caption: Robust separation
    numbered: 1
    chapters:
      - file: notebooks/rgmca
      - file: notebooks/ramca
      - file: notebooks/alpha
      - file: notebooks/nmr
  - caption: Beyond the papers
    numbered: 1
    chapters:
      - file: notebooks/consensus
      - file: notebooks/morphologies
  - caption: Measured spectra
    numbered: 1
    chapters:
      - file: notebooks/measured
      - file: notebooks/your_data
      - file: book/own_files
  - caption: Checking the rAMCA paper
    numbered: 1
    chapters:
      - file: notebooks/experiments_baselines
      - file: notebooks/experiments_corruption
      - file: notebooks/claims
  - caption: With a known dictionary
    numbered: 1
    chapters:
      - file: notebooks/rddr
      - file: notebooks/rsdsr
  - caption: Reference
    chapters:
      - file: book/which_method
      - file: book/notation
      - file: book/departures
      - file: book/performance
      - file: book/api
      - file: book/teachers
      - file: book/architecture
      - file: book/references
