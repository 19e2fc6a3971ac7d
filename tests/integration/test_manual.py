"""Checks of the manual: its links, its code fences and its examples."""

import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from edition import run_bare_python
from helpers import REPOSITORY_ROOT, format_tsv_rows, write_file
from llm_server import MODEL_NAME, format_spans, get_text, serve_llm

import checkthat
from checkthat.cli.call import import_command
from checkthat.cli.commands import COMMANDS
from checkthat.cli.parser import parse_arguments
from checkthat.formats.registry import ROW_FORMATS
from checkthat.scoring.metrics.registry import METRICS

PAGES = sorted([*REPOSITORY_ROOT.glob("*.md"), *REPOSITORY_ROOT.glob("[a-z]*/*.md")])
# A guide's shell block is skipped if a `not run` comment precedes it.
CODE_BLOCK = re.compile(r"(?ms)^(<!-- not run[^\n]*\n)?```(\w+)\n(.*?)^```$")
for_each_page = pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY_ROOT))
)


def extract_code_blocks(page, language):
    return re.findall(
        rf"(?ms)^```{language}\n(.*?)^```$", (REPOSITORY_ROOT / page).read_text("utf-8")
    )


def extract_commands(page):
    """Return the arguments of each `checkthat` command line, without output redirection."""
    text = "".join(extract_code_blocks(page, "sh")).replace("\\\n", " ")
    lines = (
        shlex.split(line.partition(" > ")[0], comments=True) for line in re.split(r"\n|&&|;", text)
    )
    return [words[1:] for words in lines if words[:1] == ["checkthat"]]


@for_each_page
def test_manual_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


@for_each_page
def test_manual_code_fences_are_balanced(page):
    fences = [line.strip() for line in page.read_text("utf-8").splitlines() if "```" in line]
    assert all(re.fullmatch("```[a-z]*", fence) for fence in fences[::2])
    assert fences[1::2] == ["```"] * len(fences[::2])


@for_each_page
def test_manual_command_lines_parse(page):
    for words in extract_commands(page):
        name = next(name for name in COMMANDS if name.split() == words[: name.count(" ") + 1])
        if not any("$" in word for word in words):
            assert isinstance(
                parse_arguments(name, import_command(name), words[name.count(" ") + 1 :]), dict
            )


def test_command_reference_is_current():
    script = runpy.run_path(str(REPOSITORY_ROOT / "docs/generate_commands.py"))
    stored_page = script["PAGE_PATH"].read_text("utf-8")
    assert stored_page == script["render_page"](), "run python docs/generate_commands.py"


def test_citation_file_names_current_version():
    assert f"\nversion: {checkthat.__version__}\n" in (REPOSITORY_ROOT / "CITATION.cff").read_text()


@pytest.fixture
def example_data(cli, monkeypatch):
    """Write the example data, and enter its directory."""
    script = runpy.run_path(str(REPOSITORY_ROOT / "examples/write_example_data.py"))
    script["write_example_data"](Path("example"))
    monkeypatch.chdir("example")


@pytest.fixture
def model(example_data):
    checkthat.train("checkthat24", "model", recipe="lexicon")


def run_shell_line(cli, line):
    """Run a guide's command, with `lexicon` as the default recipe, and return what it printed."""
    command, _, redirect_path = line.replace("llm=NAME", f"llm={MODEL_NAME}").partition(" > ")
    program, *words = shlex.split(command, comments=True)
    if program in ("pip", "export"):
        return ""
    if program == "python3":
        process = run_bare_python(*words)
        assert process.returncode == 0, process.stderr
        return process.stdout
    assert program == "checkthat"
    arguments = []
    for word in words:
        arguments += sorted(Path().glob(word)) if "*" in word else [word]
    if words[0] in ("train", "zeroshot") and "--recipe" not in words:
        arguments += ["--recipe", "lexicon"]
    result = cli(*arguments)
    assert result.code == 0, f"{line}\n{result.err}"
    if redirect_path:
        write_file(redirect_path, result.out)
    return result.err + result.out


def run_guide(cli, filename):
    """Run the blocks of a guide in order, and check each text block against the last output."""
    page = (REPOSITORY_ROOT / "docs" / filename).read_text("utf-8")
    output = ""
    for skip_comment, language, block in CODE_BLOCK.findall(page):
        if language == "sh" and not skip_comment:
            lines = block.replace("\\\n", " ").splitlines()
            output = "".join(run_shell_line(cli, line) for line in lines)
        elif language == "toml":
            write_file(block.splitlines()[0].removeprefix("# "), block)
        elif language == "python":
            exec(block, {})
        elif language == "text":
            for excerpt in block.split("...\n"):
                assert excerpt in output
                output = output.partition(excerpt)[2]


def test_detector_guide_writes_upload_table_and_figure(cli, example_data):
    run_guide(cli, "participants.md")
    table = Path("table.tex").read_text()
    assert table.count(r"\begin{tabular}") == 1
    assert all(macro in table for macro in (r"\textbf", r"\pm", r"\caption", r"\label"))
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")
    if shutil.which("pdflatex"):
        preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\usepackage[T1]{fontenc}"
        write_file("paper.tex", preamble + r"\begin{document}\input{table}\end{document}")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
        assert subprocess.run(command, capture_output=True).returncode == 0


def test_own_system_guide_writes_uploads(cli, example_data, tmp_path, monkeypatch):
    quote = "reckless madness"

    def respond(request):
        return format_spans(*[(quote, "Loaded_Language")] * get_text(request).count(quote))

    with serve_llm(tmp_path / "cache", monkeypatch) as server:
        server.respond = respond
        run_guide(cli, "own-system.md")
    articles = checkthat.Corpus.read("checkthat24", gold=False).select(part="test")
    spans = checkthat.Run.read("llm-upload/en.txt", articles=articles).to_dataframe()
    assert set(spans["text"]) == {quote}
    assert checkthat.validate("both-upload/submission.zip", articles="checkthat24").ok


def test_edition_guide_writes_overview_table(cli, example_data):
    run_guide(cli, "organisers.md")
    assert "ace" in Path("overview.tex").read_text("utf-8")
    assert "--task" not in cli("submit", "model", "release/test", "-o", "upload").err


def test_own_texts_guide_writes_page(cli, model):
    run_guide(cli, "own-texts.md")
    assert "Herald" in Path("page.html").read_text("utf-8")


def test_cross_lingual_guide_holds_out_language(cli, example_data):
    run_guide(cli, "cross-lingual.md")
    report = checkthat.score("semeval", "run", split="split.json")
    assert report["by_language"]["ru"]["unseen"]


def test_manual_python_examples_run(model, capsys):
    for page in ("README.md", "docs/api.md"):
        for block in extract_code_blocks(page, "python"):
            exec(block, {})
    assert "\\begin{tabular}" in capsys.readouterr().out


def test_manual_extension_examples_validate_and_score(cli, monkeypatch):
    namespace = {}
    for block in extract_code_blocks("docs/architecture.md", "python"):
        exec(block, namespace)
    monkeypatch.setitem(METRICS, "starts", namespace["METRIC"])
    monkeypatch.setitem(ROW_FORMATS, "bars", namespace["FORMAT"])
    task = "--task", write_file("t.toml", 'base = "spans"\nmetric = "starts"\nformat = "bars"')
    write_file("gold.txt", format_tsv_rows("7 Doubt 0 9", "7 Doubt 20 29"))
    assert cli("validate", "gold.txt", *task, "--fix", "bars.txt").code == 0
    assert Path("bars.txt").read_text() == "7|Doubt|0|9\n7|Doubt|20|29\n"
    result = cli(
        "score", "gold.txt", write_file("run.txt", "7|Doubt|0|1\n"), *task, "--format", "json"
    )
    assert result.json["f1"] == pytest.approx(2 / 3)
