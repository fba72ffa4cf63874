# Without this the newest Python is taken, for which conda-forge may have no GNU Radio yet.
python:
  - "3.11"
