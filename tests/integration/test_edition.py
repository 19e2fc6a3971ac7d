"""A whole edition, from the annotators' exports to the overview table."""

import json
import re
import shlex
import zipfile
from pathlib import Path

import pytest
from edition import (
    TASK,
    Codabench,
    format_gold_rows,
    make_article,
    make_submission_name,
    make_zip,
    run_bare_python,
)
from helpers import read_records, write_file

LANGUAGES = ("en", "pl")


def write_label_studio_export(path, first_task_id, span_count):
    """Write one annotator's export of 40 articles, with the first `span_count` spans of each."""
    tasks = []
    for number in range(40):
        record = make_article(number, language=LANGUAGES[number % 2])
        result = [
            {
                "from_name": "label",
                "type": "labels",
                "value": span | {"labels": [span["technique"]]},
            }
            for span in record["labels"][:span_count]
        ]
        data = {key: record[key] for key in ("id", "text", "language")}
        annotations = [{"completed_by": 1, "result": result}]
        tasks.append({"id": first_task_id + number, "data": data, "annotations": annotations})
    write_file(path, json.dumps(tasks))


def build_upload(records, labels=("Smear", "Doubt", "Hype")):
    """Return a file for each language of `records`, with their true spans of `labels`."""
    return {
        f"{language}.txt": format_gold_rows(
            [
                make_article(int(record["id"]))
                for record in records
                if record["language"] == language
            ],
            labels,
        )
        for language in sorted({record["language"] for record in records})
    }


def read_directory(directory):
    return {path.name: path.read_bytes() for path in Path(directory).iterdir()}


def test_edition_from_exports_to_overview_leaks_nothing_and_ranks_as_codabench(cli):
    def run_command(line):
        result = cli(*shlex.split(line))
        assert result.code == 0, (line, result.err)
        return result

    # Two annotators disagree on every Hype span, so the gold is rejected until it is curated.
    write_file("edition.toml", TASK)
    write_label_studio_export("anna.json", 1, span_count=3)
    write_label_studio_export("ben.json", 501, span_count=2)
    write_label_studio_export("curator.json", 901, span_count=3)
    agree = "agree anna.json ben.json --task edition.toml -o gold.jsonl --force --format json"
    assert run_command(agree).json["f1"] == pytest.approx(0.8)  # 2 × 2 shared of 3 + 2 spans
    run_command(
        "split gold.jsonl --task edition.toml --dev-share 0.2 --test-share 0.4 -o split.json"
    )
    release = "release gold.jsonl --task edition.toml --split split.json"
    assert "open-cases" in cli(*shlex.split(f"{release} -o release")).err
    run_command(f"{agree} --curated curator.json")
    run_command(f"{release} -o release")
    bundle = "bundle gold.jsonl --split split.json -o competition.zip --force"
    run_command(f"{bundle} --release release")

    # No kit scores on its own phase: it has neither the gold rows nor a scorer that knows them.
    codabench = Codabench()
    with zipfile.ZipFile(codabench.directory / "bundle/starting_kit.zip") as kit:
        kit.extractall("starting_kit")
    test_records = read_records("release/test/test.jsonl")
    assert not Path("starting_kit/test.jsonl").exists()
    for phase_index, (kit, part) in enumerate([("starting_kit", "dev"), ("release/test", "test")]):
        records = read_records(f"{kit}/{part}.jsonl")
        assert {key for record in records for key in record} == {"id", "language", "part", "text"}
        for directory in Path(kit, "gold").iterdir():
            assert codabench.submit(read_directory(directory), phase_index).returncode == 1
        upload = write_file("upload.zip", make_zip(build_upload(records)))
        process = run_bare_python(f"{kit}/scorer/score.py", "-p", upload, "--part", part)
        assert process.returncode == 0
        assert "f1" not in process.stdout

    # Teams send messy uploads. ace uses the kit; cat skips the articles that will be withdrawn.
    run_command("train release/test --recipe lexicon -o model")
    run_command("submit model release/test -o ace")
    english_records = [record for record in test_records if record["language"] == "en"]
    withdrawn_records = english_records[:6]
    perfect = build_upload(test_records)
    partial = build_upload(test_records, ("Smear", "Doubt"))
    skipping = build_upload([record for record in test_records if record not in withdrawn_records])
    submissions = [
        ("ace", {name: Path("ace", name).read_bytes() for name in perfect}),
        ("ace", perfect | {"pl.txt": "1\tDout\t0\t5\n"}),
        (
            "baseline_breakers",
            {f"run/{name}": run.replace("\n", "\r\n") for name, run in partial.items()},
        ),
        ("bee", perfect),
        ("bee", {"en.txt": perfect["en.txt"], "system_description.txt": "Only English."}),
        ("cat", skipping),
        ("cat", build_upload(read_records("starting_kit/dev.jsonl"))),
        ("dog", {"en.parquet": b"PAR1"}),
    ]
    download = {
        make_submission_name(95 + index, team): make_zip(files)
        for index, (team, files) in enumerate(submissions)
    }
    download[make_submission_name(200, "bee", "2020-04-11")] = make_zip(perfect)
    download[make_submission_name(7, "dog", "2020-02-01", phase_id=31)] = make_zip(perfect)
    write_file("bulk_submissions.zip", make_zip(download))

    def rank_on_codabench():
        codabench, mean_scores = Codabench(), {}
        for team, files in submissions:
            if codabench.submit(files, phase_index=1).returncode == 0:
                mean_scores[team] = codabench.read_visible_scores()["f1_mean"]
        return mean_scores

    leaderboard = (
        "leaderboard gold.jsonl bulk_submissions.zip --task edition.toml --split split.json"
        " --baselines release/test/baselines/test"
    )

    def rank_with_leaderboard(options=""):
        report = run_command(f"{leaderboard} {options} --format json").json
        teams = [record for record in report["overall"] if not record["baseline"]]
        return report, {record["team"]: record["mean_f1"] for record in teams}

    # cat finds 2 of the 8 English articles: F1 0.4 there, and 1 in Polish.
    expected = {"ace": 1, "baseline_breakers": 0.8, "cat": 0.7, "bee": 0.5}
    _, mean_scores = rank_with_leaderboard()
    assert mean_scores == rank_on_codabench() == pytest.approx(expected)

    # A correction withdraws articles. Predictions on them cost nothing, and cat moves up.
    withdrawn_ids = json.dumps([record["id"] for record in withdrawn_records])
    write_file("edition.toml", f"withdrawn = {withdrawn_ids}\n{TASK}")
    run_command(f"{bundle} --task edition.toml")
    report, mean_scores = rank_with_leaderboard("--previous-gold gold.jsonl")
    assert mean_scores == rank_on_codabench() == pytest.approx(expected | {"cat": 1})
    moves = {
        record["team"]: (record["previous_rank"], record["rank"])
        for record in report["changes"]["mean"]
        if not record["baseline"]
    }
    assert moves == {"ace": (1, 1), "cat": (3, 1), "baseline_breakers": (2, 3), "bee": (4, 4)}

    overview = run_command(f"{leaderboard} --table overview --format latex").out
    assert re.search(r"1 & ace( & \\textbf\{1\.000\}){3}", re.sub(" +", " ", overview))
    assert "baseline random" in overview

    # The last kit publishes the corrected gold, and its scorer gives the official score.
    run_command(f"{release} --final -o final")
    upload = write_file("upload.zip", make_zip(partial))
    process = run_bare_python("final/scorer/score.py", "-p", upload, "--part", "test")
    assert "f1_mean: 0.80000" in process.stdout
