site_name: nock
site_description: Arrow record batches on the GPU
site_dir: build/site
# Links name the pages' own files, so the site can be read from a folder as well as from a server.
use_directory_urls: false
extra_css: [site.css]
hooks: [scripts/source_pages.py]

nav:
  - Overview: index.md
  - Install: install.md
  - Tutorial: tutorial.md
  - Training:
      - PyTorch: pytorch.md
      - JAX: jax.md
      - Loading: loading.md
      - Sources: sources.md
  - Working with batches:
      - Python: python.md
      - Tensors: tensors.md
      - Taking and encoding: compute.md
      - cuDF: cudf.md
      - Devices and processes: devices.md
  - Writing an engine:
      - C++: cpp.md
      - C: c.md
      - Exchanging data: exchange.md
  - Tools:
      - Audits and commands: commands.md
      - Debugging CUDA code: debugging.md
      - nock check: check.md
  - Reference:
      - Python reference: reference.md
      - Glossary: glossary.md
      - Performance: performance.md
      - Architecture: architecture.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  # The theme's own fonts would be fetched from another host.
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            # The sources and _core.pyi are only parsed, so the site needs no build of nock.
            allow_inspection: false
            filters: ["!^_", "^__(getitem|contains|len|iter|array|dlpack|arrow_c_.*)__$"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
