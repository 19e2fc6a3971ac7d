"""Files of format 2, which every later version must open. Never write `format2/` anew.

Its model was fine-tuned from that of format 1 on the same articles, and has 8-bit embeddings.
"""

import json
from hashlib import sha256
from pathlib import Path

import jsonschema
import pytest

import checkthat
from checkthat.submission.manifest import SCHEMA_PATH

STORED_DIRECTORY = Path(__file__).parents[1] / "format2"
CORPUS_PATH = STORED_DIRECTORY.with_name("format1") / "corpus.jsonl"


@pytest.mark.parametrize("int8", [True, False])
def test_predict_stored_model_matches_gold(int8):
    model = checkthat.load(STORED_DIRECTORY / "tagger", int8=int8)
    assert model.task.name == "araieval2024"
    assert model.card.lineage[0].task == "spans"
    assert (
        checkthat.score(CORPUS_PATH, checkthat.predict(model, CORPUS_PATH, threshold=0.5))["f1"]
        > 0.95
    )


def test_fit_stored_scored_run_reproduces_submission(tmp_path):
    checkthat.fit(STORED_DIRECTORY / "scored.txt", tmp_path, articles=CORPUS_PATH)
    filename = "task1_en.jsonl"
    assert (tmp_path / filename).read_bytes() == (
        STORED_DIRECTORY / "submission" / filename
    ).read_bytes()


def test_stored_manifest_matches_schema_and_digests():
    manifest = json.loads((STORED_DIRECTORY / "submission" / "manifest.json").read_text())
    jsonschema.validate(manifest, json.loads(SCHEMA_PATH.read_text()))
    for name, digest in manifest["model"]["sha256"].items():
        assert sha256((STORED_DIRECTORY / "tagger" / name).read_bytes()).hexdigest() == digest
