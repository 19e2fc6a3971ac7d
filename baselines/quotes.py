"""Score a corpus's gold against itself, with its offsets replaced by exact or noisy quotes."""

import argparse
import random
import re
import time
import unicodedata
from collections.abc import Callable
from pathlib import Path

import checkthat

rng = random.Random(0)


def add_noise(quote: str) -> str:
    """Return `quote` with the copying errors of a language model, each drawn independently."""
    if rng.random() < 0.3:
        quote = quote.lower()
    if rng.random() < 0.5:
        quote = re.sub("[“”„«»]", '"', re.sub("[‘’]", "'", " ".join(quote.split())))
    if rng.random() < 0.1:
        quote = unicodedata.normalize("NFD", quote)
    words = quote.split()
    if rng.random() < 0.2 and len(words) > 12:
        quote = " ".join([*words[:4], "...", *words[-4:]])
    if rng.random() < 0.1 and len(quote) > 20:
        index = rng.randrange(1, len(quote) - 1)
        quote = quote[:index] + quote[index + 1 :]
    return f'"{quote}"' if rng.random() < 0.1 else quote


def score_quotes(corpus: checkthat.Corpus, transform: Callable[[str], str]) -> str:
    """Return a line with the F1 and processor time for the gold quotes after `transform`."""
    records = [
        {
            "id": article.id,
            "language": article.language,
            "labels": [
                {"technique": row.label, "text": transform(article.text[row.start : row.end])}
                for row in sorted(article.gold or (), key=lambda row: (row.start, row.end))
            ],
        }
        for article in corpus
    ]
    start_time = time.process_time()
    report = checkthat.score(corpus, records, lenient=True)
    seconds = time.process_time() - start_time
    return f"F1 {report['f1']:.4f}; {report['support']:,.0f} quotes in {seconds:.1f} s"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the SemEval-2023 directory")
    parser.add_argument("--part", default="dev")
    options = parser.parse_args()
    corpus = checkthat.Corpus.read(options.data).select(part=options.part)
    print("Exact:", score_quotes(corpus, str))
    print("Noisy:", score_quotes(corpus, add_noise))
