"""Tests of `checkthat.models.readme`."""

from helpers import SAMPLE_PATH
from huggingface_hub import ModelCard

import checkthat
from checkthat.core.tasks import SPANS


def test_render_readme_output_parses_as_hub_model_card(tmp_path):
    report = checkthat.train(SAMPLE_PATH, tmp_path / "model", recipe="lexicon")
    hub_card = ModelCard.load(tmp_path / "model" / "README.md")
    assert hub_card.data.language == ["bg", "de", "en", "fr", "ru"]
    assert hub_card.data.pipeline_tag == "token-classification"
    for expected in (*SPANS.labels, SPANS.terms, f"{report['f1']:.4f}", "checkthat.load("):
        assert expected in hub_card.text
