site_name: gridworld-planners
docs_dir: ../docs
site_dir: ../build/site
use_directory_urls: false  # so that the site also opens from a folder
hooks: [mkdocs_hooks.py]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]

markdown_extensions: [pymdownx.highlight, pymdownx.superfences, {toc: {permalink: true}}]

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [..]
          options:
            docstring_options: {warn_missing_types: false}
            extensions: [mkdocs_hooks.py]
            filters: ["!^_"]
            inherited_members: true
            members_order: __all__
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
            summary: {functions: true, classes: true}

nav:
  - Overview: index.md
  - tutorial.md
  - Worlds: [environment.md, layers.md, maps.md, routes.md]
  - Planning and learning:
      [planning.md, your-own-model.md, analysis.md, learning.md, jax.md, approximation.md, distributed.md]
  - Showing results: [pictures.md, gallery.md, command-line.md]
  - API reference: [reference/gridworld_env.md, reference/planners.md]
  - About: [mathematics.md, internals.md, benchmarks.md, changelog.md]
