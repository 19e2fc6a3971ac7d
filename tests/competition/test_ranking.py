"""Tests of `checkthat.competition.ranking`: Codabench and `leaderboard` apply the same rule."""

import json
import random
from contextlib import suppress
from zipfile import BadZipFile

import pytest
from edition import (
    PHRASES,
    TASK,
    Codabench,
    format_gold_rows,
    make_article,
    make_submission_name,
    make_zip,
)
from helpers import write_file, write_jsonl

import checkthat
from checkthat.competition.codabench.program import score_upload
from checkthat.competition.ranking import compute_ranks

ARTICLES = {
    (part, language): [make_article(first_id + index, part, language) for index in range(4)]
    for part, language, first_id in [
        ("dev", "en", 10),
        ("dev", "fr", 20),
        ("test", "en", 30),
        ("test", "fr", 40),
    ]
}


def make_random_upload(rng):
    """Return a zip with random runs, in one of the shapes and with the defects that teams send."""
    runs = {}
    for language in rng.choice([["en"], ["fr"], ["en", "fr"], ["en", "fr"]]):
        articles = rng.sample(ARTICLES["test", language], rng.randint(1, 4))
        runs[language] = format_gold_rows(articles, rng.sample(list(PHRASES), rng.randint(1, 3)))
    files = {f"{language}.txt": run for language, run in runs.items()}
    first_name = next(iter(files))
    pooled_run = "".join(runs.values())
    records = [
        dict(zip(("id", "label", "start", "end"), line.split("\t"), strict=True))
        | {"language": {"en": "eng", "fr": "fra"}[language]}
        for language, run in runs.items()
        for line in run.splitlines()
    ]
    variants = [
        files,
        {f"my run/{name}": run.replace("\n", "\r\n") for name, run in files.items()},
        files | {"system_description.txt": "An encoder.", "__MACOSX/._en.txt": b"\x00\x05"},
        files | {"de.txt": "1\tDoubt\t0\t5\n"},
        files | {first_name: files[first_name] + "30\tDout\t0\t5\n"},
        files | {first_name: files[first_name] + "33\tHype\t0\t5\n"},
        files | {first_name: files[first_name] + "30\tDoubt\t0\t9999\n"},
        files | {first_name: format_gold_rows(ARTICLES["dev", "en"])},
        files | {f"old/{first_name}": files[first_name]},
        files | {first_name: ""},
        {"predictions.txt": pooled_run},
        {"run.jsonl": "\n".join(map(json.dumps, records))},
        {"submission.zip": make_zip(files)},
        {"en.parquet": b"PAR1"},
        {},
    ]
    return rng.choice([*map(make_zip, variants), b"not a zip"])


@pytest.mark.parametrize("gold_form", ["corpus", "rows"])
@pytest.mark.parametrize("seed", range(4))
def test_leaderboard_random_uploads_matches_codabench(tmp_path, monkeypatch, gold_form, seed):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(seed)
    settings = rng.choice(["", "strict = true\n"]) + rng.choice(["", "withdrawn = [33]\n"])
    task_path = write_file("edition.toml", settings + TASK)
    gold = test_gold = write_jsonl("gold.jsonl", [a for group in ARTICLES.values() for a in group])
    if gold_form == "rows":
        gold, test_gold = "gold", "gold/test"
        for (part, language), articles in ARTICLES.items():
            write_file(f"gold/{part}/{language}.txt", format_gold_rows(articles))
    checkthat.bundle(gold, "competition.zip", task=task_path)

    codabench, download, expected, accepted_count = Codabench(), {}, {}, 0
    for submission_id in range(90, 130):
        team, upload = f"team_{rng.randrange(12)}", make_random_upload(rng)
        download[make_submission_name(submission_id, team)] = upload
        with suppress(checkthat.CheckThatError, BadZipFile):
            score_upload(codabench.stage_submission(upload, 1), codabench.output_directory)
            expected[team] = codabench.read_visible_scores()  # Force_Last
            accepted_count += 1
    assert 5 < accepted_count < 35

    download_path = write_file("bulk_submissions.zip", make_zip(download))
    report = checkthat.leaderboard(test_gold, download_path, task=task_path, draws=1)
    actual = {
        record["team"]: {"f1_mean": record["mean_f1"], "f1_pooled": record["pooled_f1"]}
        | {f"f1_{language}": 0 for language in record["missing"]}
        for record in report["overall"]
    }
    for language, records in report["by_language"].items():
        for record in records:
            actual[record["team"]][f"f1_{language}"] = record["f1"]
    assert actual == expected
    assert len(report["refused"]) == len(download) - accepted_count


def test_compute_ranks_equal_scores_share_rank():
    ranks = compute_ranks({"a": 0.5, "b": 0.7, "c": 0.5, "d": 0.1})
    assert ranks == {"a": 2, "b": 1, "c": 2, "d": 4}
