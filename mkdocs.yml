site_name: napari-morphlearn
use_directory_urls: false  # so that the built pages also open from a folder
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another site
extra_css: [tables.css]
validation:
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            force_inspection: true  # the defaults are known only at run time
            separate_signature: true
            filters: ["!^_", "!^model_config$", "!^FORMAT$"]
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - Start here: index.md
  - Tutorials:
      - tutorials/nuclei.md
      - tutorials/alloy.md
      - tutorials/pellets.md
      - tutorials/stacks.md
      - tutorials/cells.md
  - Guides:
      - optimizer.md
      - gse.md
      - projects.md
      - inspection.md
      - stacks.md
  - Look it up:
      - glossary.md
      - batches.md
      - formats.md
      - methods.md
      - benchmarks.md
  - For programmers:
      - api.md
      - reference.md
      - code.md
