"""Time a span model beside UniBO's method on the same encoder."""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from timing import CHECKTHAT, enlarge_corpus, measure_process

from checkthat.core.records import Article
from checkthat.core.tasks import SPANS
from checkthat.corpus.corpus import Corpus
from checkthat.corpus.segmentation import split_sentences
from checkthat.inference.windows import split_batches
from checkthat.models.model import Model, load, load_card
from checkthat.reports.report import Report
from checkthat.reports.table import Table
from checkthat.training.job import TrainingJob

UNIBO_TAGGERS = 23


def time_call(function: Callable[[], object]) -> float:
    """Return the seconds that calling `function` takes."""
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def time_unibo(encoder: Path, articles: Sequence[Article]) -> float:
    """Return the seconds of the gate on all sentences, and of the taggers on those with a span.

    One tagger is timed. Sentences go 16 to a batch, in float32 with transformers' defaults.
    """
    import torch
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    from checkthat.inference.device import choose_device
    from checkthat.inference.encoder import load_pretrained, load_weights

    tokenizer, device = load_pretrained(AutoTokenizer, encoder), choose_device()
    network = load_weights(AutoModelForTokenClassification, encoder, device, num_labels=3)
    options = {"padding": True, "truncation": True, "max_length": 510, "return_tensors": "pt"}

    @torch.inference_mode()
    def time_pass(texts: list[str]) -> float:
        batches = [tokenizer(batch, **options).to(device) for batch in split_batches(texts, 16)]
        return time_call(lambda: [network(**batch).logits.argmax(-1).cpu() for batch in batches])

    sentences = [
        (
            article.text[start:end],
            any(row.start < end and start < row.end for row in article.gold or ()),
        )
        for article in articles
        for start, end in split_sentences(article)
    ]
    texts, gated_texts = (
        [text for text, _ in sentences],
        [text for text, has_span in sentences if has_span],
    )
    print(f"The gate keeps {sum(map(len, gated_texts)) / sum(map(len, texts)):.0%} of the text")
    time_pass(texts[:1])
    return time_pass(texts) + UNIBO_TAGGERS * time_pass(gated_texts)


def measure_host_fraction(model: Model, articles: Sequence[Article]) -> float:
    """Return the fraction of `predict`'s processor time that tokenising and decoding take.

    They run on the calling thread, and the int8 encoder on others.
    """
    thread_start, process_start = time.thread_time(), time.process_time()
    model.predict(articles)
    return (time.thread_time() - thread_start) / (time.process_time() - process_start)


def measure_speeds(
    model_directory: Path, data: Path, stride: int, steps: int, peak: float | None
) -> Table:
    """Return the tokens per second, without start-up, on every nth dev article."""
    articles = list(Corpus.read(data).select(part="dev"))[::stride]
    recipe: Any = load_card(model_directory).recipe
    float_model: Any = load(model_directory, int8=False)
    tokens = sum(float_model.predictor.count_tokens(article.text) for article in articles)
    float_model.predict(articles[:1])
    unibo = tokens / time_unibo(model_directory / "encoder", articles)
    rates = {
        "UniBO's gate and taggers": unibo,
        "predict, float": tokens / time_call(lambda: float_model.predict(articles)),
    }
    if recipe.int8:
        int8_model = load(model_directory)
        rates["predict, int8"] = tokens / time_call(lambda: int8_model.predict(articles))
        host_fraction = measure_host_fraction(int8_model, articles)
        print(f"Tokenizing and decoding: {host_fraction:.1%} of the processor time")
    rows: list[list[Any]] = [[name, round(rate), rate / unibo] for name, rate in rates.items()]
    with tempfile.TemporaryDirectory() as directory:
        job = TrainingJob(SPANS, articles, articles[:1], Path(directory))
        budget = {"tokens": steps * recipe.batch_tokens, "checks": 1, "members": 1}
        replace(recipe, encoder=str(model_directory / "encoder"), **budget).train(job)
    training_rate = job.statistics["tokens"] / job.statistics["seconds"]
    rows.append(["train", round(training_rate), None])
    if peak:
        # A weight costs 2 operations a token forward, and 4 more backward.
        network = float_model.predictor.runtime.encoder
        peak_fraction = network.num_parameters(exclude_embeddings=True) / (peak * 1e12)
        print(f"Of the peak: training {6 * training_rate * peak_fraction:.1%},", end=" ")
        print(f"predicting {2 * rates['predict, float'] * peak_fraction:.1%}")
    return Table(f"{tokens:,} tokens", ("job", "tokens a second", "ratio"), rows)


def measure_memory(model_directory: Path, data: Path, times: int) -> Table:
    """Return the time and memory of `predict --scores` on the test part, and on `times` copies."""
    rows = {}
    with tempfile.TemporaryDirectory() as directory:
        test, enlarged = Path(directory, "test.jsonl"), Path(directory, "many.jsonl")
        measure_process([*CHECKTHAT, "convert", data, "--part", "test", "-o", test])
        for copies in (1, times):
            corpus, run = enlarge_corpus(test, enlarged, copies), Path(directory, f"{copies}/")
            command = [*CHECKTHAT, "predict", model_directory, corpus, "--scores", "-o", run]
            rows[f"{copies} × the test part"] = measure_process(command)
    return Table.from_records("Memory", ("input", "seconds", "CPU seconds", "MB"), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a span model of the `cpu` or `gpu` recipe")
    parser.add_argument("data", type=Path, help="the organisers' directory")
    parser.add_argument("--every", type=int, default=4, help="take every nth dev article")
    parser.add_argument("--steps", type=int, default=40, help="training steps to time")
    parser.add_argument("--peak", type=float, help="the device's peak, in TFLOP/s")
    parser.add_argument("--memory", type=int, metavar="TIMES", help="measure memory instead")
    options = parser.parse_args()
    if options.memory:
        table = measure_memory(options.model, options.data, options.memory)
    else:
        table = measure_speeds(
            options.model, options.data, options.every, options.steps, options.peak
        )
    print(Report("The span detector", {}, [table]), end="")
