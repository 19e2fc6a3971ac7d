"""Tests of `checkthat.workflows.crossval`."""

import shutil
from pathlib import Path
from statistics import mean, stdev

import pytest
from helpers import JSON, LEXICON, write_file, write_jsonl
from model_helpers import read_tree


@pytest.fixture
def crossval(cli):
    """Run `crossval` on 12 train articles per language. Two English ones are duplicates."""
    texts = {("en", number): f"lies en{number}" for number in range(10)}
    texts |= {("en", 10): "junk", ("en", 11): "JUNK"}
    texts |= {("pl", number): f"łżą{chr(97 + number)} pl{number}" for number in range(12)}
    records = [
        {"id": number, "language": language, "part": "train", "text": text}
        | {"labels": [[0, 4, "Doubt"]]}
        for (language, number), text in texts.items()
    ]
    write_jsonl("corpus.jsonl", [*records, records[0] | {"id": 99, "part": "dev", "text": "lies"}])
    return lambda *options: cli("crossval", "corpus.jsonl", "-o", "out", *LEXICON, *JSON, *options)


def count_trained_models(result):
    return result.err.count("recipe lexicon")


def test_crossval_scores_only_out_of_fold_articles(cli, crossval):
    report = crossval("--folds", 3, "--seeds", 2).json
    english = report["by_language"]["en"]
    assert english["out_of_fold"] == pytest.approx(2 * 10 / (10 + 12))
    assert report["by_language"]["pl"]["mean"] == 0
    model_f1s = [f1s["en"] for f1s in report["by_model"].values()]
    assert len(model_f1s) == 6
    assert english["mean"] == pytest.approx(mean(model_f1s))
    assert english["sd"] == pytest.approx(stdev(model_f1s))
    dev_options = "--dev-scores", "out/seed-1", "--dev-gold", "out/gold.jsonl"
    fit_report = cli("fit", "out/seed-0", "-o", "upload", *dev_options, *JSON).json
    assert fit_report["dev_f1"] == pytest.approx(2 * 10 / (10 + 24))


def test_crossval_resume_trains_only_missing_models(crossval):
    expected = crossval("--folds", 2).json
    shutil.rmtree("out/fold-2-seed-0")
    assert "--resume" in crossval("--folds", 2).err
    assert crossval("--folds", 3, "--resume").code == 1
    result = crossval("--folds", 2, "--resume")
    assert result.json == expected
    assert count_trained_models(result) == 1
    assert count_trained_models(crossval("--folds", 2, "--resume", "--seeds", 2)) == 2


def test_crossval_resume_with_fewer_seeds_keeps_other_seeds(crossval):
    crossval("--folds", 2, "--seeds", 3)
    files_before = {seed: read_tree(f"out/seed-{seed}") for seed in range(3)}
    assert crossval("--folds", 2, "--seeds", 1, "--resume").json["seeds"] == [0]
    assert {seed: read_tree(f"out/seed-{seed}") for seed in range(3)} == files_before


def test_crossval_force_retrains_and_removes_only_earlier_results(crossval):
    crossval("--folds", 2, "--seeds", 2)
    write_file("out/notes.txt", "mine")
    assert count_trained_models(crossval("--folds", 2, "--force")) == 2
    names = {path.parts[1] for path in Path("out").rglob("[!.]*") if path.is_file()}
    assert names == {
        *("crossval.json", "gold.jsonl", "notes.txt"),
        *("seed-0", "fold-1-seed-0", "fold-2-seed-0"),
    }
