"""Train the tagger that a user would write: BIO tags under a softmax, on the detector's encoder.

It gets the detector's layers, frozen weights, learning rates and number of tokens.
"""

import argparse
import random
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

import checkthat
from checkthat import Corpus, Row, Run
from checkthat.core.records import Article, group_by_language
from checkthat.core.tasks import SPANS
from checkthat.corpus.splits import split_train_validation
from checkthat.inference.device import choose_device, use_precision
from checkthat.inference.encoder import load_encoder, load_tokenizer
from checkthat.inference.windows import split_batches
from checkthat.models.registry import load_recipe, parse_settings

TAGS = ["O", *(f"{kind}-{label}" for label in SPANS.labels for kind in "BI")]
IGNORED = -100

WindowOutput = tuple[str, Any, Any]  # an id, and the offsets and probabilities of a window's tokens


class Tagger(torch.nn.Module):
    """An encoder under a linear head."""

    def __init__(self, recipe: Any):
        super().__init__()
        self.recipe, self.device = recipe, choose_device()
        self.tokenizer = load_tokenizer(recipe.encoder)
        self.encoder = load_encoder(recipe.encoder, recipe, self.device)
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, len(TAGS), device=self.device)

    def split_windows(self, article: Article) -> list[tuple[list[int], Any]]:
        """Return the token ids and offsets of each window."""
        encoding = self.tokenizer(
            article.text,
            max_length=self.recipe.window,
            truncation=True,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        return list(zip(encoding.input_ids, map(np.array, encoding.offset_mapping), strict=True))

    def forward(self, windows: Sequence[list[int]]) -> torch.Tensor:
        """Return logits of shape (window, token, tag)."""
        batch = self.tokenizer.pad({"input_ids": list(windows)}, return_tensors="pt")
        with use_precision(self.device, self.recipe.precision):
            states = self.encoder(**batch.to(self.device)).last_hidden_state
        return self.head(states.float())


def build_gold_tags(article: Article, offsets: Any) -> torch.Tensor:
    """Return each token's tag. Where spans overlap, the shorter one wins."""
    starts, ends = offsets.T
    tags = np.zeros(len(offsets), np.int64)
    for row in sorted(article.gold or (), key=lambda row: row.start - row.end):
        inside = (ends > row.start) & (starts < row.end)
        tags[inside] = TAGS.index(f"I-{row.label}")
        if inside.any() and row.start >= starts[starts < ends][0]:
            tags[inside.argmax()] = TAGS.index(f"B-{row.label}")
    return torch.from_numpy(np.where(starts < ends, tags, IGNORED))


def train_tagger(tagger: Tagger, articles: Sequence[Article]) -> None:
    """Fine-tune for the recipe's tokens."""
    recipe, rng = tagger.recipe, random.Random(0)
    examples = [
        (ids, build_gold_tags(article, offsets))
        for article in articles
        for ids, offsets in tagger.split_windows(article)
    ]
    sampled = [
        example for _ in range(recipe.epochs) for example in rng.sample(examples, len(examples))
    ]
    token_counts = np.cumsum([len(ids) - 2 for ids, _ in sampled])
    sampled = sampled[: token_counts.searchsorted(recipe.tokens) + 1]
    steps = split_batches(sampled, max(recipe.batch_tokens // recipe.window, 1))
    weights = [weight for weight in tagger.encoder.parameters() if weight.requires_grad]
    groups = [
        {"params": weights},
        {"params": tagger.head.parameters(), "lr": recipe.head_learning_rate},
    ]
    optimizer = torch.optim.AdamW(groups, recipe.learning_rate, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(
        optimizer, int(recipe.warmup * len(steps)), len(steps)
    )
    for step in steps:
        windows, tags = zip(*step, strict=True)
        targets = torch.nn.utils.rnn.pad_sequence(tags, True, IGNORED).to(tagger.device)
        torch.nn.functional.cross_entropy(tagger(windows).transpose(1, 2), targets).backward()
        torch.nn.utils.clip_grad_norm_(tagger.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()


@torch.inference_mode()
def predict_probabilities(tagger: Tagger, articles: Sequence[Article]) -> list[WindowOutput]:
    """Return the tag probabilities of each window."""
    windows = [
        (article.id, *window) for article in articles for window in tagger.split_windows(article)
    ]
    return [
        (article_id, offsets, probabilities[: len(offsets)])
        for batch in split_batches(windows, 8)
        for (article_id, _, offsets), probabilities in zip(
            batch, tagger([ids for _, ids, _ in batch]).softmax(-1).cpu().numpy(), strict=True
        )
    ]


def decode_tags(outputs: Sequence[WindowOutput], discount: float) -> Iterator[Row]:
    """Yield the spans of the likeliest tags, with the probability of O multiplied by `discount`."""
    span = None
    for article_id, offsets, probabilities in outputs:
        tags = (probabilities * [discount, *[1] * (len(TAGS) - 1)]).argmax(1)
        for (start, end), tag in zip(offsets.tolist(), map(TAGS.__getitem__, tags), strict=True):
            if start == end:
                continue
            if span and (article_id, tag) == (span.article, f"I-{span.label}"):
                span = span._replace(end=end)
                continue
            yield from [span] if span else ()
            span = None if tag == "O" else Row(article_id, tag[2:], start, end)
    yield from [span] if span else ()


def build_runs(
    articles: Sequence[Article], outputs: Sequence[WindowOutput], discount: float
) -> dict[str, Run]:
    """Return a run of the decoded spans for each language."""
    run = Run(SPANS, list(decode_tags(outputs, discount)))
    return {
        language: run.select_articles({article.id for article in group})
        for language, group in group_by_language(articles).items()
    }


def main(data: Path, languages: str | None, settings: list[str], other_runs: list[str]) -> None:
    """Train, and compare the dev runs."""
    recipe: Any = load_recipe("cpu", SPANS, parse_settings(settings))
    corpus = Corpus.read(data, languages=languages)
    train, held_out = split_train_validation(
        corpus.select(part="train"), recipe.held_out, recipe.seed
    )
    torch.manual_seed(recipe.seed)
    tagger, dev, tuning = Tagger(recipe), corpus.select(part="dev"), Corpus(held_out, SPANS)
    started = time.process_time()
    train_tagger(tagger, train)
    trained = time.process_time()
    outputs = predict_probabilities(tagger.eval(), dev)
    rate = sum(len(offsets) - 2 for _, offsets, _ in outputs) / (time.process_time() - trained)
    print(f"Processor time: {(trained - started) / 60:.1f} min to train, {rate:,.0f} tokens/s")
    held_out_outputs = predict_probabilities(tagger, held_out)
    discount = max(
        (1, 0.7, 0.5, 0.35, 0.25, 0.15, 0.1, 0.05),
        key=lambda value: checkthat.score(tuning, build_runs(held_out, held_out_outputs, value))[
            "f1"
        ],
    )
    runs = {
        "likeliest tag": build_runs(dev, outputs, 1),
        f"O discounted to {discount}": build_runs(dev, outputs, discount),
        "decode": checkthat.decode(dev, outputs, TAGS),
    }
    print(checkthat.compare(dev, runs | {name: name for name in other_runs}, languages=languages))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the SemEval-2023 directory")
    parser.add_argument("--languages")
    parser.add_argument("--set", action="append", default=[], help="a setting of the `cpu` recipe")
    parser.add_argument("--beside", action="append", default=[], help="another dev run")
    options = parser.parse_args()
    main(options.data, options.languages, options.set, options.beside)
