"""Chat completions from the OpenAI-compatible server that the environment names."""

import logging
import os
import re
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import openai

from checkthat.core.errors import CheckThatError, quote_value

log = logging.getLogger(__name__)

BASE_URL_VARIABLE, API_KEY_VARIABLE = "OPENAI_BASE_URL", "OPENAI_API_KEY"
_CONNECT_TIMEOUT_SECONDS = 10
_MAX_ERROR_LENGTH = 300
# The request parameters that some servers or models reject, and how their errors refer to them.
_OPTIONAL_PARAMETERS = {
    "response_format": "response.?format|json.?schema|structured.output",
    "temperature": "temperature",
    "seed": r"\bseed\b",
    "max_completion_tokens": "max_(completion_)?tokens",
}


class Completion(NamedTuple):
    """A response's text, whether the token limit truncated it, and its token counts."""

    text: str
    is_truncated: bool
    prompt_tokens: int
    completion_tokens: int


def read_base_url() -> str:
    """Return the server's address from the environment. There is no default."""
    url = os.environ.get(BASE_URL_VARIABLE, "").strip()
    if not re.fullmatch(r"https?://[^\s/?#]+\S*", url, re.IGNORECASE):
        problem = "must start with http:// or https:// and a host" if url else "is not set"
        raise CheckThatError(
            f"{BASE_URL_VARIABLE} {problem}; set it to the address of an OpenAI-compatible server,"
            f" such as http://localhost:8000/v1, and set {API_KEY_VARIABLE} if that needs a key"
        )
    return url


class ChatClient:
    """A client for one model. It retries 429, 5xx and connection errors with backoff.

    It is thread-safe once `is_verified`, which the first successful request sets.
    """

    def __init__(self, model: str, max_retries: int, timeout: float):
        self.model, self.base_url = model, read_base_url()
        self.is_verified = False
        self._api_key = os.environ.get(API_KEY_VARIABLE, "").strip()
        if not (self._api_key.isascii() and self._api_key.isprintable()):
            raise CheckThatError(f"{API_KEY_VARIABLE} must consist of printable ASCII characters")
        self._rejected_parameters: set[str] = set()
        self._logged_statuses: set[int | None] = set()
        try:
            url = urlsplit(self.base_url)
            self._address = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
            self._client = openai.OpenAI(
                base_url=self.base_url,
                api_key=self._api_key or "unset",  # required by the library, not by local servers
                max_retries=max_retries,
                timeout=openai.Timeout(timeout, connect=_CONNECT_TIMEOUT_SECONDS),
                on_retry=self._log_retry,
                # A redirect would send the texts to an address that was not announced.
                http_client=openai.DefaultHttpxClient(follow_redirects=False),
            )
        except Exception as error:
            raise CheckThatError(f"cannot use {BASE_URL_VARIABLE}: {error}") from error

    def complete(self, request: dict[str, Any]) -> Completion:
        """Send a chat completion request. Raise `CheckThatError` if it fails after all retries."""
        if not self.is_verified:
            log.warning(
                "sending texts to the model %s at %s", quote_value(self.model), self._address
            )
        while True:
            parameters = {
                key: request[key] for key in request if key not in self._rejected_parameters
            }
            try:
                response = self._client.chat.completions.with_raw_response.create(**parameters)
            except openai.OpenAIError as error:
                if self.is_verified or not self._drop_rejected_parameter(error):
                    raise CheckThatError(self._describe_error(error)) from None
            else:
                completion = self._parse_response(response.http_response)
                self.is_verified = True
                return completion

    def _drop_rejected_parameter(self, error: openai.OpenAIError) -> bool:
        """Stop sending the optional parameter that `error` names; return whether there is one."""
        if isinstance(error, openai.BadRequestError | openai.UnprocessableEntityError):
            for name, pattern in _OPTIONAL_PARAMETERS.items():
                if name not in self._rejected_parameters and re.search(
                    pattern, error.message, re.I
                ):
                    log.warning("the server rejects the parameter %s; continuing without it", name)
                    self._rejected_parameters.add(name)
                    return True
        return False

    def _parse_response(self, response: Any) -> Completion:
        try:
            body = response.json()
            choice, usage = body["choices"][0], body.get("usage") or {}
            content = choice["message"].get("content") or ""
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part["type"] == "text")
            token_counts = (
                int(usage.get(key) or 0) for key in ("prompt_tokens", "completion_tokens")
            )
            return Completion(str(content), choice.get("finish_reason") == "length", *token_counts)
        except ValueError, LookupError, TypeError, AttributeError:
            raise CheckThatError(
                f"expected a chat completion from {self._address};"
                f" got {self._redact(response.text)}"
            ) from None

    def _log_retry(self, event: Any) -> None:
        if event.status_code not in self._logged_statuses:
            self._logged_statuses.add(event.status_code)
            cause = f"HTTP {event.status_code}" if event.status_code else "no response"
            log.info("%s from %s; retrying with backoff", cause, self._address)

    def _describe_error(self, error: openai.OpenAIError) -> str:
        if isinstance(error, openai.APITimeoutError):
            return f"{self._address} timed out; check the server, or raise the setting timeout"
        if not isinstance(error, openai.APIStatusError):
            cause = self._redact(str(error.__cause__ or error))
            return f"cannot reach {self._address}: {cause}; check {BASE_URL_VARIABLE}"
        message = (
            f"HTTP {error.status_code} from {self._address}: {self._redact(error.response.text)}"
        )
        if error.status_code in (401, 403):
            return f"{message}; check {API_KEY_VARIABLE}"
        if not self.is_verified and error.status_code != 429:
            return f"{message}; check the setting llm={self.model} and {BASE_URL_VARIABLE}"
        return message

    def _redact(self, text: str) -> str:
        """Return a server's `text` for a message: quoted, shortened and without the API key."""
        if self._api_key:
            text = re.sub(rf"(?<!\w){re.escape(self._api_key)}(?!\w)", "***", text)
        return quote_value(text, _MAX_ERROR_LENGTH)
