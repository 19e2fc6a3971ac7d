"""Tests of `checkthat bundle`, and of the scoring program that it writes."""

import hashlib
import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest
import yaml
from edition import (
    TASK,
    TASK_WITHOUT_PHASES,
    Codabench,
    format_doubt_rows,
    format_gold_rows,
    make_article,
    make_corpus,
)
from helpers import (
    EXPECTED_SCORES,
    SCORER_CASES,
    format_tsv_rows,
    write_file,
    write_jsonl,
    write_semeval_corpus,
)

TEST_PHASE = '\n[[phases]]\nname = "Test"\npart = "test"\nstart = 2020-01-01\n'


@pytest.fixture
def bundle(cli):
    """Runs `bundle`, with a task file if its text is given."""

    def run_bundle(gold, *options, task=None):
        if task:
            options = (*options, "--task", write_file("edition.toml", task))
        return cli("bundle", gold, "-o", "competition.zip", "--force", *options)

    return run_bundle


@pytest.fixture
def gold(cli):
    write_file("gold/en.txt", format_doubt_rows(40))
    write_file("gold/pt.txt", format_doubt_rows(10, 100))
    return "gold"


@pytest.fixture
def codabench(bundle, gold):
    """A bilingual competition with one phase that shows its scores."""
    task = f'base = "spans"{TEST_PHASE}hide_scores = false'
    assert bundle(gold, "--title", 'Ours: "2028" #1', task=task).code == 0
    return Codabench()


@pytest.fixture
def release(cli):
    write_jsonl("gold.jsonl", make_corpus())
    task_path = write_file("edition.toml", TASK)
    assert cli("release", "gold.jsonl", "--task", task_path, "-o", "release").code == 0
    return Path("release")


@pytest.mark.parametrize("task", EXPECTED_SCORES)
def test_scoring_program_without_site_packages_matches_official_score(bundle, task):
    bundle(SCORER_CASES / task / "gold.txt", "--part", "dev")
    run = (SCORER_CASES / task / "run.txt").read_bytes().replace(b"\n", b"\r\n")
    codabench = Codabench()
    process = codabench.submit({"my run/predictions.txt": run})
    assert process.returncode == 0, process.stderr
    expected = 0.387233 if task == "spans" else next(iter(EXPECTED_SCORES[task].values()))
    assert list(codabench.read_visible_scores().values()) == [pytest.approx(expected, abs=5e-6)]
    scores_text = (codabench.output_directory / "scores.txt").read_text()
    assert yaml.safe_load(scores_text) == pytest.approx(codabench.read_scores())


def test_bundle_multilingual_gold_has_column_per_language(codabench):
    codabench.submit({"en.txt": format_doubt_rows(40)})
    expected = {"f1_mean": 0.5, "f1_pooled": 80 / 90, "f1_en": 1, "f1_pt": 0}
    assert codabench.read_visible_scores() == codabench.read_scores() == pytest.approx(expected)


def test_scoring_program_output_has_no_labels(codabench):
    process = codabench.submit({"en.txt": format_doubt_rows(40)})
    page = (codabench.output_directory / "detailed_results.html").read_text()
    assert "Doubt" not in page + process.stdout
    assert not (codabench.output_directory / "metadata").exists()


def test_scoring_program_one_character_spans_shows_recall_over_all_gold(codabench):
    codabench.submit({"en.txt": format_doubt_rows(40).replace("\t10\n", "\t1\n")})
    page = (codabench.output_directory / "detailed_results.html").read_text()
    (english_row,) = [line for line in page.splitlines() if "<th>en<" in line]
    precision, recall, _, gold_recall = map(float, english_row.split("<td>")[1:])
    assert recall == 1
    assert gold_recall == precision < 0.5


def test_bundle_default_options_writes_required_codabench_keys(codabench):
    competition = codabench.competition
    assert (competition["version"], competition["title"]) == (2, 'Ours: "2028" #1')
    assert competition["docker_image"] == "python:3.14-slim"
    assert competition["enable_detailed_results"] is True
    for name in (competition["image"], competition["terms"], competition["pages"][0]["file"]):
        assert codabench.read_bundle_file(name)
    (task,), (phase,) = competition["tasks"], competition["phases"]
    (leaderboard,) = competition["leaderboards"]
    assert all([task["name"], phase["name"], phase["start"]])
    assert all([leaderboard["title"], leaderboard["key"]])
    assert phase["tasks"] == [task["index"]]
    assert leaderboard["submission_rule"] == "Force_Last"
    assert [
        (column["index"], column["sorting"], column["precision"])
        for column in leaderboard["columns"]
    ] == [(index, "desc", 4) for index in range(4)]
    metadata = codabench.read_bundle_file("scoring_program/metadata")
    assert metadata == codabench.read_bundle_file("scoring_program/metadata.yaml")


@pytest.mark.parametrize("run", [format_doubt_rows(2), ""])
def test_scoring_program_unknown_article_reveals_no_gold_ids(codabench, run):
    upload = {"pt.txt": format_doubt_rows(1, 100), "en.txt": run + format_doubt_rows(1, 777)}
    process = codabench.submit(upload)
    assert process.returncode == 0
    assert not re.search(r"777|\b1\b", process.stderr)


def test_scoring_program_offset_past_text_fails_without_scores(bundle):
    bundle(write_semeval_corpus("semeval"), "--part", "dev")
    codabench = Codabench()
    process = codabench.submit({"en.txt": format_tsv_rows("104 Doubt 0 9999")})
    assert process.returncode == 1
    assert "9999" in process.stderr
    assert not (codabench.output_directory / "scores.json").exists()


@pytest.mark.parametrize(
    "upload", [{"en.parquet": b"PAR1\x15\x04PAR1"}, {"en.txt": b"PAR1\x15\x04PAR1"}]
)
def test_scoring_program_parquet_upload_is_rejected_without_traceback(codabench, upload):
    process = codabench.submit(upload)
    assert process.returncode == 1
    assert "binary-upload" in process.stderr
    assert "Traceback" not in process.stderr


@pytest.mark.parametrize("code", ["eng", "tzm", "qqq"])
def test_scoring_program_three_letter_language_needs_no_library(codabench, code):
    span = {"label": "Doubt", "start": 0, "end": 10}
    records = [{"id": "0", "language": code, **span}, {"id": "100", "language": "por", **span}]
    process = codabench.submit({"run.jsonl": "\n".join(map(json.dumps, records))})
    if code == "eng":
        assert codabench.read_scores()["f1_en"] == pytest.approx(2 / 41)
    else:
        assert "code: language" in process.stderr


@pytest.mark.parametrize(("label", "copies"), [("Doubt", 100), ("Doubt", 101), ("Hype", 101)])
def test_scoring_program_nested_span_limit_is_independent_of_gold(bundle, label, copies):
    write_file("gold/en.txt", format_tsv_rows(*["1 Doubt 0 5"] * 5))
    bundle("gold", task=TASK_WITHOUT_PHASES)
    run = format_tsv_rows(*(f"1 {label} 0 {5 + index}" for index in range(copies)))
    process = Codabench().submit({"en.txt": run})
    assert process.returncode == (copies > 100)
    assert ("nesting-depth" in process.stderr) == (copies > 100)


@pytest.mark.parametrize("phase", ["", TEST_PHASE, TEST_PHASE + "end = 2999-01-01"])
def test_bundle_test_phase_by_default_hides_scores_and_caps_uploads(bundle, gold, phase):
    assert bundle(gold, task=f'base = "spans"{phase}').code == 0
    codabench = Codabench()
    (settings,) = codabench.competition["phases"]
    assert settings["hide_output"] is True
    assert settings["max_submissions"] == 5
    process = codabench.submit({"en.txt": format_doubt_rows(40)})
    page = (codabench.output_directory / "detailed_results.html").read_text()
    assert codabench.read_visible_scores() == {}
    assert not re.search(r"[01]\.[0-9]", process.stdout + process.stderr + page)
    assert codabench.read_scores()["hidden_f1_en"] == 1


def test_scoring_program_after_hidden_phase_shows_scores(bundle):
    bundle(write_jsonl("gold.jsonl", make_corpus()), task=TASK)
    codabench = Codabench()
    codabench.submit({"en.txt": format_gold_rows(make_corpus()[13:])}, phase_index=1)
    assert codabench.read_visible_scores() == {"f1_en": 1}


def test_scoring_program_upload_for_another_phase_is_rejected(bundle):
    bundle(write_jsonl("gold.jsonl", make_corpus()), task=TASK)
    dev_upload = {"en.txt": format_gold_rows(make_corpus()[10:13])}
    assert Codabench().submit(dev_upload, phase_index=1).returncode == 1


def test_scoring_program_withdrawn_article_is_ignored(bundle):
    bundle(write_jsonl("gold.jsonl", make_corpus()), task=f"withdrawn = [15]\n{TASK}")
    codabench = Codabench()
    for extra_rows in ("", format_tsv_rows("15 Hype 0 5")):
        run = format_gold_rows(make_corpus()[13:15]) + extra_rows
        assert codabench.submit({"en.txt": run}, phase_index=1).returncode == 0
        assert codabench.read_visible_scores() == {"f1_en": 1}


def test_bundle_rows_in_directory_per_part_gives_each_phase_its_gold(bundle):
    write_file("gold/dev/en.txt", format_doubt_rows(1, 1))
    write_file("gold/test/en.txt", format_doubt_rows(1, 2))
    assert bundle("gold", task=TASK).code == 0
    codabench = Codabench()
    for phase_index, expected_f1 in enumerate([0, 1]):
        codabench.submit({"en.txt": format_doubt_rows(1, 2)}, phase_index)
        assert codabench.read_visible_scores() == {"f1_en": expected_f1}


def test_bundle_same_gold_in_dev_and_test_phase_is_rejected(bundle, gold):
    for source in (gold, write_jsonl("gold.jsonl", [make_article(1)])):
        result = bundle(source, task=TASK)
        assert result.code == 1
        assert "same-gold" in result.err


def test_bundle_release_packs_only_first_kit(bundle, release):
    assert bundle("gold.jsonl", "--release", release).code == 0
    codabench = Codabench()
    development, test = codabench.competition["phases"]
    assert "starting_kit" not in test
    with zipfile.ZipFile(codabench.directory / "bundle" / development["starting_kit"]) as kit:
        assert kit.read("dev.jsonl") == (release / "development/dev.jsonl").read_bytes()
        assert "test.jsonl" not in kit.namelist()


def test_bundle_release_without_phases_is_kit_of_implicit_phase(cli, bundle):
    gold = write_jsonl("gold.jsonl", make_corpus())
    cli("release", gold, "--task", write_file("edition.toml", TASK_WITHOUT_PHASES), "-o", "release")
    assert bundle(gold, "--release", "release").code == 0
    assert Codabench().competition["phases"][0]["starting_kit"]
    assert "kit-leak" in bundle(gold, "--release", "release", "--part", "dev").err


def test_bundle_kit_of_later_phase_is_rejected(bundle, release):
    result = bundle("gold.jsonl", "--release", release / "test")
    assert result.code == 1
    assert "kit-leak" in result.err
    assert not Path("competition.zip").exists()


def test_bundle_release_of_other_split_is_rejected(bundle, release):
    records = make_corpus()
    records[13]["part"] = "dev"
    assert "kit-mismatch" in bundle(write_jsonl("other.jsonl", records), "--release", release).err
    records[9]["part"] = "test"  # the kit has it as train, with its gold
    assert "kit-leak" in bundle(write_jsonl("other.jsonl", records), "--release", release).err


@pytest.mark.parametrize(
    ("name", "code"), [("dev.jsonl", "modified-file"), (".cache/gold.jsonl", "unexpected-file")]
)
def test_bundle_modified_release_is_rejected(bundle, release, name, code):
    write_file(release / "development" / name, Path("gold.jsonl").read_bytes())
    assert code in bundle("gold.jsonl", "--release", release).err


@pytest.mark.parametrize("name", ["dev.jsonl", ".cache/gold.jsonl", "scorer/dev/gold.json"])
def test_bundle_gold_in_kit_with_matching_checksums_is_rejected(bundle, release, name):
    kit = Path(shutil.copytree(release / "development", "kit"))
    write_jsonl(kit / name, make_corpus()[10:13])
    (kit / "SHA256SUMS").unlink()
    lines = [
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(kit).as_posix()}\n"
        for path in kit.rglob("*")
        if path.is_file()
    ]
    write_file(kit / "SHA256SUMS", "".join(lines))
    assert "kit-leak" in bundle("gold.jsonl", "--release", kit).err
