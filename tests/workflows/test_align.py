"""Tests of `checkthat.workflows.align`."""

from helpers import JSON, build_set_options, write_file


def test_align_train_overfits_and_reloads(cli, tiny_encoder):
    data = (
        "The council met\tDie Stadt tagt\t0-0 1-1 2-2\nvote is next\tRat am Dienstag\t0-2 2-0 2-1\n"
    )
    for part in ("train", "dev", "test"):
        write_file(f"xl-wa/de/{part}.tsv", data * (8 if part == "train" else 1))
    settings = build_set_options(
        epochs=60, learning_rate=2e-3, head_learning_rate=2e-3, dropout=False, phrases=0
    )
    assert (
        cli("align", "train", "xl-wa", "-o", "qa", "--encoder", tiny_encoder, *settings).code == 0
    )
    scores = cli("align", "score", "xl-wa", "--aligner", "qa", *JSON).json["by_language"]["de"]
    assert scores["aer"] == 0
    assert scores["exact"] == 1


def test_align_score_link_out_of_bounds_reports_line(cli):
    write_file("xl-wa/de/test.tsv", "a b\tc\t0-0 1-1\n")
    result = cli("align", "score", "xl-wa")
    assert result.code == 1
    assert "test.tsv:1:" in result.err


def test_align_train_force_with_missing_encoder_keeps_unfinished_run(cli):
    for part in ("train", "dev"):
        write_file(f"xl-wa/de/{part}.tsv", "a\tb\t0-0\n")
    checkpoint = write_file("qa.partial/state/checkpoint", "weights")
    assert cli("align", "train", "xl-wa", "-o", "qa", "--encoder", "./typo", "--force").code == 1
    assert checkpoint.read_text() == "weights"


def test_align_train_unknown_table_fails_before_loading_encoder(cli):
    for part in ("train", "dev"):
        write_file(f"xl-wa/de/{part}.tsv", "a\tb\t0-0\n")
    result = cli("align", "train", "xl-wa", "-o", "qa", "--encoder", "./none", "--table", "typo")
    assert result.code == 2
    assert "typo" in result.err
