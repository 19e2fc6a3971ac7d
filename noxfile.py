"""The project's checks. `nox` runs them all, on the versions in constraints.txt."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"

ROOT = Path(__file__).parent
DEVELOPMENT_PYTHON = (ROOT / ".python-version").read_text().strip()
LINTERS = ("ruff", "mypy", "import-linter")
TEST_LIBRARIES = ("pytest", "pytest-xdist", "hypothesis", "playwright", "pyyaml", "openpyxl")
TYPE_STUBS = ("pandas-stubs", "types-jsonschema", "types-tqdm")


@nox.session(python=DEVELOPMENT_PYTHON)
def check(session: nox.Session) -> None:
    """Check style, types and layers, and run the tests, in one environment as torch is large."""
    package = "-e", ".[inception,llm,models,sinaai]"
    session.install("-c", "constraints.txt", *package, *LINTERS, *TEST_LIBRARIES, *TYPE_STUBS)
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports")
    session.run("pytest", "-n2", "--dist=worksteal", *session.posargs, env={"OMP_NUM_THREADS": "1"})


@nox.session(reuse_venv=False)
@nox.parametrize("python, source", [("3.15", "wheel"), (DEVELOPMENT_PYTHON, "git")])
def install(session: nox.Session, source: str) -> None:
    """Install outside the checkout, without the `models` extra and then with it."""
    with TemporaryDirectory() as directory, session.chdir(directory):
        url = create_repository(session, Path(directory, "source"))
        if source == "wheel":
            session.install("pip")
            session.run("pip", "wheel", "-q", "--no-deps", url)
            url = next(Path(directory).glob("*.whl")).as_uri()
        constraints = "-c", str(ROOT / "constraints.txt")
        session.install(*constraints, f"checkthat @ {url}")
        Path("gold.txt").write_text("1\tDoubt\t0\t10\n1\tSlogans\t20\t30\n")
        Path("run.txt").write_text("1\tDoubt\t0\t10\n")
        assert_output(session, "micro-F1 0.6667", "score", "gold.txt", "run.txt")
        assert_output(session, 'pip install "checkthat[models]"', "demo", exit_code=1)
        session.install(*constraints, f"checkthat[models] @ {url}")
        if source == "wheel":
            assert_output(session, "explain.html", "demo", "-o", "demo")
            assert_output(session, "valid", "validate", "demo/submission/submission.zip")
        else:  # the tests run the demo on this Python, so a short training checks the int8 export
            sample = str(ROOT / "checkthat" / "workflows" / "sample.jsonl")
            options = "--recipe=small", "--set=layers=1", "--set=epochs=1", "-o", "model"
            assert_output(session, "in float", "train", sample, *options)
        int8_model = str(ROOT / "tests" / "format2" / "tagger")
        assert_output(session, "lies", "predict", int8_model, "--text", "lies")


def create_repository(session: nox.Session, directory: Path) -> str:
    """Commit the working tree's package to `directory`, and return its git URL.

    A file that git ignores is then missing, as it would be for users.
    """
    shutil.copytree(ROOT / "checkthat", directory / "checkthat")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, directory)
    git = ["git", "-C", directory, "-c", "user.name=nox", "-c", "user.email="]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test"]):
        session.run(*git, *arguments, external=True)
    return f"git+{directory.as_uri()}"


def assert_output(session: nox.Session, expected: str, *arguments: str, exit_code: int = 0) -> None:
    """Run checkthat, and require `expected`, `exit_code`, and no library's warning or traceback."""
    output = str(session.run("checkthat", *arguments, success_codes=[exit_code], silent=True))
    if expected not in output or any(
        text in output for text in ("Traceback", "Warning:", "leaked")
    ):
        session.error(f"expected {expected!r}, and no warning or traceback, in:\n{output}")
