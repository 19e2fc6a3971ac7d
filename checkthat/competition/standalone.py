"""A program that runs part of checkthat on the standard library, without installation."""

from pathlib import Path

PYTHON_VERSION = (3, 14)
PYTHON_VERSION_TEXT = ".".join(map(str, PYTHON_VERSION))

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_BUNDLED_PACKAGES = ("core", "tasks", "formats", "scoring", "submission", "competition")
_BUNDLED_SUFFIXES = (".py", ".toml", ".json")

# Any interpreter must be able to parse the launcher, so that it reaches the version check.
_LAUNCHER = """\
import sys

if sys.version_info < {version}:
    sys.exit(
        "error: this program requires Python {version_text} or later; got %d.%d"
        % sys.version_info[:2]
    )
sys.dont_write_bytecode = True  # the directory must keep matching its checksums

from {module} import main

main()
"""


def build_standalone_program(module: str) -> dict[str, bytes]:
    """Return the files of a `score.py` that calls `main` in `module`, by relative path."""
    paths = [_PACKAGE_DIRECTORY / "__init__.py"]
    for package in _BUNDLED_PACKAGES:
        candidates = (_PACKAGE_DIRECTORY / package).rglob("[!.]*")
        paths += [path for path in candidates if path.suffix in _BUNDLED_SUFFIXES]
    files = {
        path.relative_to(_PACKAGE_DIRECTORY.parent).as_posix(): path.read_bytes() for path in paths
    }
    launcher = _LAUNCHER.format(
        version=PYTHON_VERSION, version_text=PYTHON_VERSION_TEXT, module=module
    )
    return {"score.py": launcher.encode(), **files}
