"""MkDocs hooks. The site mirrors the repository, so that one link serves both."""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]
PUBLISHED = (
    "README.md",
    "CHANGELOG.md",
    "LICENSE",
    "docs/**/*.md",
    "docs/**/*.svg",
    "docs/images/*",
    "samples/**/*.*",
)


def on_config(config):
    """The navigation is the index: a section for each heading, and a page for each row of its table."""
    config.nav = [{"Kerf": [{"Kerf": "README.md"}, {"The manual": "docs/README.md"}]}]
    for section in (ROOT / "docs" / "README.md").read_text("utf-8").split("\n## ")[1:]:
        rows = re.findall(r"^\| \[(.*?)\]\((.*?)\)", section, re.MULTILINE)
        pages = [{title.replace("`", ""): posixpath.normpath(f"docs/{link}")} for title, link in rows]
        config.nav.append({section.partition("\n")[0]: pages})


def on_files(files, config):
    themes = [file for file in files if file.src_dir != config.docs_dir]
    paths = [path.relative_to(ROOT) for pattern in PUBLISHED for path in sorted(ROOT.glob(pattern))]
    ours = [File(path.as_posix(), str(ROOT), config.site_dir, config.use_directory_urls) for path in paths]
    return Files([*themes, *ours])
