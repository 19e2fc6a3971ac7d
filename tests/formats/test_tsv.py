"""Tests of `checkthat.formats.tsv`: delimited rows as users save them."""

from pathlib import Path

import pytest
from helpers import JSON, format_tsv_rows, write_file

import checkthat
from checkthat import CheckThatError, Row, Run

CLEAN_RUNS = {
    "spans": format_tsv_rows("123 Loaded_Language 12 30", "124 Doubt 0 9"),
    "genre": format_tsv_rows("123 opinion", "124 satire"),
    "frames": format_tsv_rows("123 Economic,Quality_of_life", "124 "),
    "paragraphs": format_tsv_rows("123 12 Doubt,Loaded_Language", "124 1 "),
}
HEADERS_BY_TAB_COUNT = {
    1: "id\tlabels\n",
    2: "id\tparagraph\tlabels\n",
    3: "article_id\tlabel\tstart\tend\n",
}


def quote_cells(text, delimiter):
    rows = (line.split("\t") for line in text.splitlines())
    return "".join(delimiter.join(f'"{cell}"' for cell in cells) + "\n" for cells in rows)


VARIANTS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "no final newline": lambda text: text[:-1],
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "trailing tabs": lambda text: text.replace("\n", "\t\t\n"),
    "header": lambda text: HEADERS_BY_TAB_COUNT[text.split("\n")[0].count("\t")] + text,
    "title": lambda text: "Our run 3, final\n\nid,label\n" + text,
    "padded title": lambda text: "Team results 2024\t\t\t\n" + text,
    "comment": lambda text: "# made with seed 3\n" + text,
    "code fence": lambda text: f"```tsv\n{text}```\n",
    "quotes": lambda text: quote_cells(text, "\t"),
    "csv": lambda text: quote_cells(text, ","),
    "commas": lambda text: text.replace("\t", ","),
    "semicolons": lambda text: text.replace("\t", ";") + ";;;\n",
    "spaces": lambda text: text.replace("\t", "  "),
    "article id": lambda text: text.replace("123", "article123"),
    "filename id": lambda text: text.replace("123", "article123.txt"),
    "lower case": lambda text: text.replace("_", " ").lower().replace("opinion", "Opinion"),
    "decimal": lambda text: text.replace("\t12\t", "\t12.0\t").replace("124", "124.0"),
}
# The official scorers accept these, but that of frames requires a bare tab and LF after an id.
ACCEPTED_VARIANTS = {"crlf", "cr", "no final newline", "trailing spaces", "trailing tabs"}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("task", CLEAN_RUNS)
def test_score_nonstandard_run_equals_clean_run(cli, caplog, task, variant):
    gold = write_file("gold.txt", CLEAN_RUNS[task])
    run = write_file("run.txt", VARIANTS[variant](CLEAN_RUNS[task]))
    expected = checkthat.score(gold, gold).data
    assert checkthat.score(gold, run).data == expected
    assert "run.txt:" in caplog.text
    assert checkthat.score(run, gold)["by_label"] == expected["by_label"]


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("task", CLEAN_RUNS)
def test_validate_fix_nonstandard_run_writes_clean_run(cli, task, variant):
    run = write_file("run.txt", VARIANTS[variant](CLEAN_RUNS[task]))
    report = checkthat.validate(run, fix="clean.txt")
    is_accepted = variant in ACCEPTED_VARIANTS and (task != "frames" or variant.startswith("cr"))
    assert report["valid"] == is_accepted
    assert report["problems"]
    assert Path("clean.txt").read_bytes() == CLEAN_RUNS[task].encode()


@pytest.mark.parametrize("variant", VARIANTS)
def test_run_read_nonstandard_rows_below_clean_ones_returns_all_rows(cli, variant):
    """Rows below the tenth are parsed in blocks."""
    body = format_tsv_rows(*(f"124 Loaded_Language 12 {end}" for end in range(13, 113)))
    run = Run.read(write_file("run.txt", VARIANTS[variant](body)))
    assert [row[1:4] for row in run.rows] == [
        ("Loaded_Language", 12, end) for end in range(13, 113)
    ]


def test_validate_paragraph_row_without_last_column_warns(cli):
    write_file("gold.txt", CLEAN_RUNS["paragraphs"])
    write_file("run.txt", CLEAN_RUNS["paragraphs"].replace("1\t\n", "1\n"))
    assert cli("score", "gold.txt", "run.txt", *JSON).json["f1"] == 1
    report = checkthat.validate("run.txt", fix="clean.txt")
    assert report["valid"]
    assert [(item["code"], item["line"]) for item in report["problems"]] == [("empty-column", 2)]
    assert Path("clean.txt").read_text() == CLEAN_RUNS["paragraphs"]


def test_validate_prose_file_fails(cli):
    write_file("run.txt", "Sorry, the job failed\n")
    assert cli("validate", "run.txt", "--task", "spans").code == 1


def test_score_empty_span_run_returns_zero(cli):
    write_file("gold.txt", CLEAN_RUNS["spans"])
    write_file("run.txt", "")
    assert cli("validate", "run.txt").code == 0
    scores = cli("score", "gold.txt", "run.txt", *JSON).json
    assert scores["micro"] == scores["macro"] == {"precision": 0, "recall": 0, "f1": 0}


@pytest.mark.parametrize(
    ("text", "task"),
    [
        ("abc,opnion\nxyz,satire\n", "genre"),
        ("", "genre"),
        ("id,label,start,length\n1,Doubt,2,9\n", "spans"),
    ],
)
def test_validate_fix_ambiguous_file_fails(cli, text, task):
    result = cli("validate", write_file("run.txt", text), "--task", task, "--fix", "out.txt")
    assert result.code == 1


@pytest.mark.parametrize(
    "text",
    [
        "Article ID;Technique;Start;End\n1;Doubt;2;18\n",
        "Article ID,Technique Name,Start Offset,End Offset\r\n1,Doubt,2,18\r\n",
        "\ufeffSpan Start;Span End;Predicted Label;Doc ID\n2;18;Doubt;1\n",
        "ArticleID|Label|StartChar|EndChar\n1|Doubt|2|18\n",
        "Our results\n\nArticle ID; Technique; Start; End\n1; Doubt; 2; 18\n",
    ],
)
def test_run_read_header_with_spaces_in_names_returns_rows(cli, text):
    assert Run.read(write_file("run.csv", text)).rows == (Row("1", "Doubt", 2, 18),)


@pytest.mark.parametrize("id_name", ["sentence_id", "tweet_id", "Sentence ID"])
def test_run_read_header_with_other_id_name_returns_rows(cli, id_name):
    run = Run.read(write_file("run.tsv", f"{id_name}\tlabel\na1\tsatire\n"))
    assert run.rows == (Row("a1", "satire"),)


@pytest.mark.parametrize(
    "text",
    [
        "id,label,start,end,score\n1,Doubt,0,5,\n1,Doubt,6,9,0.5\n",
        "id,label,start,end,score\n1,Doubt,0,5\n1,Doubt,6,9,0.5\n",
        "score,id,label,start,end\n,1,Doubt,0,5\n0.5,1,Doubt,6,9\n",
        "1,Doubt,0,3,0.5\n1,Doubt,0,5,\n1,Doubt,6,9,0.5\n",
    ],
)
def test_run_read_missing_score_reports_its_line(cli, text):
    with pytest.raises(CheckThatError, match=r"^run\.csv:2: .*score"):
        Run.read(write_file("run.csv", text))


def test_run_read_empty_score_column_returns_unscored_run(cli):
    run = Run.read(write_file("run.csv", "score,id,label,start,end\n,1,Doubt,0,5\n"))
    assert not run.scored
    assert run.rows == (Row("1", "Doubt", 0, 5),)


def test_run_read_concatenated_tables_skips_repeated_header(cli):
    table = "label,id,start,end\n" + "".join(f"Doubt,1,{start},99\n" for start in range(20))
    assert len(Run.read(write_file("run.csv", table * 2)).rows) == 40


@pytest.mark.parametrize(
    "text",
    [
        "1\tDoubt\n1\tnonsense\n1\tSlogans\n",
        '{"id": 1, "labels": ["x"]}\n{"id": 1, "labels": ["Slogans"]}',
    ],
)
def test_run_read_task_accepting_conflict_uses_last_row(cli, text):
    task = write_file(
        "t.toml", 'unit = "article"\nlabels = ["Doubt", "Slogans"]\naccepts = ["conflict"]'
    )
    assert Run.read(write_file("run.txt", text), task=task).rows == (Row("1", "Slogans"),)
