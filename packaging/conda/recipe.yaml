# rattler-build build --recipe packaging/conda --channel conda-forge
package:
  name: gnuradio-neuralphy
  version: 0.2.0

source:
  path: ../..

build:
  script: python -m pip install . --no-deps --no-build-isolation
  python:
    entry_points:
      - neuralphy = neuralphy.cli:main

requirements:
  build:
    - ${{ compiler("cxx") }}
    - cmake
    - ninja
  host:
    - python
    - pip
    - pybind11
    - scikit-build-core
  run:
    - python
    - click >=8.1
    - gnuradio >=3.10.11,<3.11
    - libopenblas
    - loky >=3.4
    - matplotlib-base >=3.6
    - numpy >=1.24
    - onnx >=1.16
    - onnxruntime >=1.18
    - onnxscript >=0.1
    - pandas >=1.5
    - pytorch >=2.6
    - pyyaml >=5
    - pyzmq >=22
    - qwt ==6.3.0 *_0 # later builds use Qt 6, and then every Qt sink aborts
    - rich >=13
    - safetensors >=0.4
    - scipy >=1.10
    - threadpoolctl >=3.1

tests:
  - script:
      - neuralphy demo
      - grcc -o . $CONDA_PREFIX/share/gnuradio/examples/neuralphy/1-symbols/loopback.grc
      - python loopback.py

about:
  license: GPL-3.0-or-later
  license_file: LICENSE
  summary: The learned physical layer for GNU Radio
