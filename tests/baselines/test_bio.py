"""Tests of `baselines/bio.py`."""

import re

from helpers import (
    build_set_options,
    read_records,
    run_baseline_script,
    write_jsonl,
)


def test_bio_baseline_on_training_copies_reaches_high_f1(tmp_path, tiny_encoder):
    settings = build_set_options(encoder=tiny_encoder, epochs=150)
    records = [record for record in read_records() if record["language"] == "en"]
    copies = [{**record, "id": f"{record['id']}-copy", "part": "dev"} for record in records]
    table = run_baseline_script(
        "bio.py", write_jsonl(tmp_path / "corpus.jsonl", records + copies), *settings
    ).stdout
    scores = re.findall(r"(?m)^(?:likeliest tag|O discounted to \S+|decode) +([\d.]+)", table)
    assert min(map(float, scores)) > 0.5
