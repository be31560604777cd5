# `mkdocs serve` shows the manual, and `mkdocs build` writes it to build/site.
site_name: Kerf
site_dir: build/site
strict: true
use_directory_urls: false # so that the site also opens from a folder
hooks: [docs/site_layout.py]
watch: [README.md, CHANGELOG.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # or each page would fetch fonts from Google
  features: [content.code.copy, navigation.footer, navigation.tabs]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: black }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: black }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } # GitHub's anchors
