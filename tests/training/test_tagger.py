"""Tests of `checkthat.training.tagger`."""

import pytest
from detector_helpers import build_article, build_tagger_recipe

from checkthat.core.tasks import SPANS
from checkthat.training.job import TrainingJob
from checkthat.training.tagger import TaggerNetwork


def test_train_tagger_unannotated_label_gets_no_loss(tiny_encoder, tmp_path):
    english = [build_article(index, "en", "Doubt") for index in range(40)]
    french = [build_article(index, "fr", "Slogans") for index in range(40)]
    recipe = build_tagger_recipe(tiny_encoder, weight_decay=0)
    before = TaggerNetwork(recipe, SPANS).head.weight
    after = recipe.train(TrainingJob(SPANS, english, french, tmp_path)).runtime.head.weight
    has_changed = (before != after).reshape(3, len(SPANS.labels), -1).any(2).any(0)
    assert (~has_changed).nonzero().flatten().tolist() == [SPANS.labels.index("Slogans")]


@pytest.mark.parametrize("enabled", [True, False])
def test_train_tagger_honours_freeze_embeddings_and_dropout(tiny_encoder, tmp_path, enabled):
    recipe = build_tagger_recipe(tiny_encoder, freeze_embeddings=enabled, dropout=enabled)
    articles = [build_article(1, "en", "Doubt")]
    initial = TaggerNetwork(recipe, SPANS).encoder.get_input_embeddings().weight
    network = recipe.train(TrainingJob(SPANS, articles, articles, tmp_path)).runtime.train()
    assert network.encoder.get_input_embeddings().weight.equal(initial) == enabled
    first, second = (network.compute_logits(**network.build_inputs([[5, 6]])) for _ in range(2))
    assert first.equal(second) != enabled
