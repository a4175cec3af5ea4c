# The jobs' libraries, for `snakemake --sdm conda`. adstage itself comes from where Snakemake runs.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - c-compiler
  - pip
  - pip:
