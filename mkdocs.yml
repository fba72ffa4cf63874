# `./run docs` builds the manual and the API reference into site/.
site_name: gr-neuralphy
strict: true
use_directory_urls: false # So that the pages open from the disk.
hooks: [scripts/manual_pages.py]
watch: [python, README.md]
validation:
  omitted_files: warn
  anchors: warn

theme:
  name: material
  font: false # The default fonts come from the network.
  features: [content.code.copy, navigation.sections, navigation.tabs]

markdown_extensions: [pymdownx.highlight, pymdownx.superfences, toc: {permalink: true}]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: null
            extensions: ["scripts/manual_pages.py:MarkdownDocstrings"]
            filters: # Private names, and the methods that only the scheduler and the model file call.
              - "!^_"
              - "!^(general_work|work|forecast|begin_stream|convert|items_per_symbol|parts|from_parts)$"
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

# The hook adds the benchmarks' pages, the command line and the API reference.
nav:
  - Start:
      - Overview: index.md
      - installing.md
      - examples.md
      - limits.md
      - Tutorials:
          - first-link.md
          - neural-receiver.md
          - listening.md
  - Manual:
      - Links:
          - packet-radio.md
          - single-carrier.md
          - wifi.md
          - moving-channels.md
          - coding.md
          - ip.md
          - restarts-and-queues.md
      - Radios and recordings:
          - on-the-air.md
          - radios.md
          - recordings.md
          - datasets.md
      - Learning:
          - modems.md
          - training.md
          - amplifiers.md
          - channel-estimation.md
          - compression.md
          - live-learning.md
          - your-network.md
          - inference.md
          - hebbian.md
          - admission.md
      - Measuring:
          - channels.md
          - evaluating.md
          - information.md
          - reproduction.md
  - Reference:
      - blocks.md
      - Formats:
          - frame-format.md
          - model-format.md
          - tables.md
  - Benchmarks:
      - Method: benchmarks.md
  - Development:
      - architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md
