"""Checks for a model's files in the local cache and on the Hugging Face Hub."""

import huggingface_hub
from huggingface_hub import errors

from checkthat.core.errors import CheckThatError, summarize_exception

_TIMEOUT_SECONDS = 30


def is_cached(repository: str, *filenames: str) -> bool:
    """Return whether any of `filenames` of the hub model `repository` has been downloaded."""
    try:
        paths = [huggingface_hub.try_to_load_from_cache(repository, name) for name in filenames]
    except errors.HFValidationError:
        return False
    return any(isinstance(path, str) for path in paths)


def require_hub_file(repository: str, filename: str, revision: str = "main") -> None:
    """Raise `CheckThatError` unless the hub serves `filename` for `repository`.

    This sends one request. Without a network, a download would retry silently for minutes.
    """
    try:
        url = huggingface_hub.hf_hub_url(repository, filename, revision=revision)
        huggingface_hub.get_hf_file_metadata(url, timeout=_TIMEOUT_SECONDS)
        return
    except errors.HFValidationError:
        cause = "no such directory"
    except errors.GatedRepoError:
        cause = "the model is gated; accept its terms on its hub page, and run `hf auth login`"
    except errors.RepositoryNotFoundError:
        cause = "no such directory or hub model; a private model requires `hf auth login`"
    except errors.EntryNotFoundError:
        cause = f"the hub model has no {filename}"
    except Exception as error:  # the HTTP library has its own exception classes
        cause = f"no such directory, and the hub cannot be reached ({summarize_exception(error)})"
    raise CheckThatError(f"cannot load {repository}: {cause}")
