"""Files of format 1, which every later version must open. Never write `format1/` anew.

Its models are overfitted on `corpus.jsonl`, six articles of the sample.
"""

import json
from hashlib import sha256
from pathlib import Path

import jsonschema
import pytest

import checkthat
from checkthat.submission.manifest import SCHEMA_PATH

STORED_DIRECTORY = Path(__file__).parents[1] / "format1"
CORPUS_PATH = STORED_DIRECTORY / "corpus.jsonl"


@pytest.mark.parametrize("model", ["tagger", "probe", "lexicon"])
def test_predict_stored_model_reproduces_held_out_f1(model):
    stored_f1 = json.loads((STORED_DIRECTORY / model / "model.json").read_text())["held_out_f1"]
    run = checkthat.predict(STORED_DIRECTORY / model, CORPUS_PATH)
    assert checkthat.score(CORPUS_PATH, run)["f1"] == pytest.approx(stored_f1, abs=0.003)


def test_predict_stored_float_weights_match_gold():
    run = checkthat.predict(STORED_DIRECTORY / "tagger", CORPUS_PATH, int8=False)
    assert checkthat.score(CORPUS_PATH, run)["f1"] > 0.95


def test_fit_stored_scored_run_reproduces_submission(tmp_path):
    checkthat.fit(STORED_DIRECTORY / "scored.txt", tmp_path / "en.txt")
    assert (tmp_path / "en.txt").read_bytes() == (
        STORED_DIRECTORY / "submission" / "en.txt"
    ).read_bytes()


def test_stored_manifest_matches_schema_and_digests():
    manifest = json.loads((STORED_DIRECTORY / "submission" / "manifest.json").read_text())
    jsonschema.validate(manifest, json.loads(SCHEMA_PATH.read_text()))
    for name, digest in manifest["model"]["sha256"].items():
        assert sha256((STORED_DIRECTORY / "tagger" / name).read_bytes()).hexdigest() == digest


def test_predict_stored_split_selects_test_articles():
    run = checkthat.predict(
        STORED_DIRECTORY / "lexicon", CORPUS_PATH, split=STORED_DIRECTORY / "split.json"
    )["en"]
    assert (
        sorted(run.article_ids)
        == json.loads((STORED_DIRECTORY / "split.json").read_text())["test"]["en"]
    )
