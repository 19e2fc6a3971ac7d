"""Tests of `checkthat.core.languages`."""

import subprocess
import sys

import pytest
from helpers import REPOSITORY_ROOT

from checkthat.core.languages import normalize_language_tag

TAGS_BY_NAME = {"eng": "en", "ger": "de", "deu": "de", "slo": "sk", "por_br": "pt-BR", "xmf": "xmf"}


@pytest.mark.parametrize(("name", "expected"), [*TAGS_BY_NAME.items(), ("xx", None), ("zzq", None)])
def test_normalize_language_tag_returns_bcp47_form(name, expected):
    assert normalize_language_tag(name) == expected


def test_normalize_language_tag_without_site_packages_gives_same_tags():
    program = (
        "import sys; from checkthat.core.languages import normalize_language_tag;"
        "print(*map(normalize_language_tag, sys.argv[1:]))"
    )
    command = [sys.executable, "-S", "-E", "-c", program, *TAGS_BY_NAME]
    output = subprocess.check_output(command, cwd=REPOSITORY_ROOT, text=True)
    assert output.split() == list(TAGS_BY_NAME.values())
