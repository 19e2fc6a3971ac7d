"""Package fitted runs as upload files, zips and a manifest with their provenance and digests."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import Any

from checkthat import __version__
from checkthat.core.archives import build_zip
from checkthat.core.errors import CheckThatError, summarize_exception
from checkthat.submission.size_limit import FittedRun

MANIFEST_FORMAT_VERSION = 1
MANIFEST_FILENAME = "manifest.json"
ZIP_FILENAME = "submission.zip"
SCHEMA_PATH = Path(__file__).with_name("manifest.schema.json")


def get_zip_path(upload_path: str) -> str:
    """Return the zip that holds `upload_path`. Zips are flat, so each directory has one."""
    return str(PurePosixPath(upload_path).with_name(ZIP_FILENAME))


def build_zips(upload_files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the zips of `upload_files`. Both are keyed by relative path."""
    members_by_zip: dict[str, dict[str, bytes]] = {}
    for path, data in upload_files.items():
        members_by_zip.setdefault(get_zip_path(path), {})[PurePosixPath(path).name] = data
    return {zip_path: build_zip(members) for zip_path, members in members_by_zip.items()}


def build_file_entry(path: str, fitted: FittedRun, threshold_factor: float) -> dict[str, Any]:
    """Return the manifest's entry for one language. `fitted.run` must have its articles."""
    articles, articles_digest = sorted(fitted.run.texts, key=lambda article: article.id), sha256()
    for article in articles:
        articles_digest.update(f"{article.id}\t{len(article.text)}\t{article.text}".encode())
    return {
        "file": path,
        "sha256": sha256(fitted.data).hexdigest(),
        "bytes": len(fitted.data),
        "rows": len(fitted.run.rows),
        "dropped_for_size": fitted.dropped_for_size_count,
        "adaptation": threshold_factor,
        "thresholds": asdict(fitted.thresholds),
        "articles": len(articles),
        "articles_sha256": articles_digest.hexdigest(),
    }


def build_manifest(
    task_name: str,
    provenance: Mapping[str, Any],
    file_entries: Mapping[str, Any],
    zips: Mapping[str, bytes],
) -> dict[str, Any]:
    """Return a validated manifest. `provenance` has the keys `model` and `recipe`, or `run`."""
    from jsonschema import ValidationError, validate  # Slow to import.

    manifest = {
        "format": MANIFEST_FORMAT_VERSION,
        "checkthat": __version__,
        "task": task_name,
        **provenance,
        "files": dict(file_entries),
        "sha256": {path: sha256(data).hexdigest() for path, data in zips.items()},
    }
    try:
        validate(manifest, json.loads(SCHEMA_PATH.read_bytes()))
    except ValidationError as error:
        reason = summarize_exception(error)
        raise CheckThatError(f"invalid manifest value at {error.json_path}: {reason}") from error
    return manifest
