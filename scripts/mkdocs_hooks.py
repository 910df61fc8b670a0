"""What the manual's site needs beyond the pages in docs/."""

from pathlib import Path

import griffe
from mkdocs.structure.files import File

PAGES = {"index.md": "README.md", "changelog.md": "CHANGELOG.md"}


def on_files(files, config):
    """Adds the README and the changelog, so that each is written once."""
    for page, source in PAGES.items():
        text = (Path(config.docs_dir).parent / source).read_text(encoding="utf-8")
        text = text.replace("](docs/", "](").replace("](CHANGELOG.md", "](changelog.md")
        files.append(File.generated(config, page, content=text))
    return files


class WorldArguments(griffe.Extension):
    """Spells out the env's `**world`, as `help` does. The site reads the source without running it."""

    def on_package(self, *, pkg, **_):
        if pkg.name == "gridworld_env":
            init = pkg["env.GridWorldEnv.__init__"]
            this, preset, *others, _ = init.parameters
            worlds = [
                griffe.Parameter(
                    name, annotation=field.annotation, kind=griffe.ParameterKind.keyword_only, default=field.value
                )
                for name, field in pkg["world.arguments.Arguments"].attributes.items()
            ]
            init.parameters = griffe.Parameters(this, preset, *worlds, *others)
