"""A MkDocs hook that keeps links such as `../examples/clicks.py` working in the manual's site.

The site holds only `docs/`. So each file or folder outside it that a page links to gets a page of
its own, which lists its source.
"""

import re
from pathlib import Path
from typing import Any

# Only `make docs` installs MkDocs.
from mkdocs.structure import files as site  # type: ignore[import-not-found, unused-ignore]

ROOT = Path(__file__).resolve().parents[1]
OUTSIDE_LINK = re.compile(r"\]\(\.\./([^)#]+?)/?(?:#[^)]*)?\)")


def listing(name: str) -> str:
    """Return a page that shows the file `name`, or each file in the folder `name`."""
    target = ROOT / name
    paths = sorted(filter(Path.is_file, target.iterdir())) if target.is_dir() else [target]
    page = f"---\nsearch:\n  exclude: true\n---\n# {name}\n"
    for path in paths:
        page += f'\n````{path.suffix[1:] or "text"} title="{path.name}"\n{path.read_text()}````\n'
    return page


def on_files(files: Any, config: Any) -> None:
    pages = files.documentation_pages()
    for name in {name for page in pages for name in OUTSIDE_LINK.findall(page.content_string)}:
        uri, unlisted = f"source/{name}.md", site.InclusionLevel.NOT_IN_NAV
        files.append(site.File.generated(config, uri, content=listing(name), inclusion=unlisted))


def on_page_markdown(markdown: str, page: Any, **_: object) -> str:
    is_listing = page.file.generated_by is not None
    return markdown if is_listing else OUTSIDE_LINK.sub(r"](source/\1.md)", markdown)
