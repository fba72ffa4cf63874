# GNU Radio from conda-forge. `./run` builds this environment when the machine has no GNU Radio;
# the remaining Python packages come from pyproject.toml.
name: neuralphy
channels:
  - conda-forge
dependencies:
  - python=3.11
  - gnuradio>=3.10.11,<3.11
  - libopenblas # gr-fec does not import without it
  - qwt=6.3.0=*_0 # later builds use Qt 6, and then every Qt sink aborts
  - pytorch-cpu
  - scipy
  - matplotlib-base
  - pip
