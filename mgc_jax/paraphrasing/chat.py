"""Rewrites from any server that implements OpenAI's chat protocol."""

import json
import os
import re
import urllib.parse

import openai
import pydantic

from mgc_jax.errors import UserError
from mgc_jax.paraphrasing.replies import (
    BAD_REQUEST,
    CUT_OFF,
    TRUNCATED_PROMPT,
    Reply,
    SamplingOptions,
    TransientError,
)

PROMPTS = {
    "parawp": (  # the paper's, from its section 3
        "Summarize the text. Expand the idea into new text. Keep the original narrative, such as "
        "he, she, I, or their names. Return the same number of words as the input texts."
    ),
    "rewrite": "Rewrite this text in your own words, at about its length. Give only the result.",
    "polish": "Polish this text's grammar and style, and keep its meaning. Give only the result.",
}
_KEY_VARIABLE = "OPENAI_API_KEY"
_MIN_KEY_LENGTH = 8  # a shorter key is a placeholder, and can be an ordinary word
_FATAL_STATUS_HINTS = {
    401: f"Check {_KEY_VARIABLE}.",
    402: "Check the account's credit.",
    403: f"Check {_KEY_VARIABLE}.",
    404: "Check --base-url and --llm.",
}
_BAD_REQUEST_STATUSES = (400, 413, 422)
_UNSUPPORTED_OPTION_CODES = ("unsupported_parameter", "unsupported_value")
_RENAMED_LIMIT = re.compile(r"(?:unsupported|not supported).*max_completion_tokens", re.I | re.S)
_COMPLETE_REASONS = ("", "stop", "eos", "eos_token", "stop_sequence", "end_turn", "complete")
_ABORTED_REASONS = ("abort", "error", "insufficient_system_resource")
_REJECTIONS = {
    "length": CUT_OFF,
    "max_tokens": CUT_OFF,
    "model_length": CUT_OFF,
    "content_filter": "refusal",
}
_MIN_TRUNCATED_TOKENS = 32  # a lower count is a placeholder, or omits cached tokens
_MIN_CONTEXT_TOKENS = 2048


class _ContentPart(pydantic.BaseModel):
    type: str = "text"
    text: str | None = None


class _Message(pydantic.BaseModel):
    content: str | list[_ContentPart] | None = None
    refusal: str | None = None

    def get_text(self) -> str:
        """Omits the parts of other types, such as reasoning."""
        if isinstance(self.content, list):
            return "".join(x.text or "" for x in self.content if x.type in ("text", "output_text"))
        return self.content or self.refusal or ""


class _Choice(pydantic.BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(pydantic.BaseModel):
    prompt_tokens: int | None = None


class _Completion(pydantic.BaseModel):
    """The client's own types are not validated, and allow only OpenAI's values."""

    choices: list[_Choice] = pydantic.Field(min_length=1)
    usage: _Usage | None = None


class ChatParaphraser:
    def __init__(
        self,
        base_url: str,
        name: str,
        prompt: str,
        options: SamplingOptions,
        timeout: float,
        retries: int,
    ) -> None:
        """`prompt` is a key of `PROMPTS`, or an instruction with an optional `{text}` field."""
        if urllib.parse.urlsplit(base_url).scheme not in ("http", "https"):
            raise UserError("--base-url must start with http:// or https://.")
        if prompt not in PROMPTS and len(prompt.split()) < 2:
            raise UserError(f"--prompt is {', '.join(PROMPTS)}, or an instruction of your own.")
        self.name, self.prompt, self.options = name, PROMPTS.get(prompt, prompt), options
        self._retries = retries
        # Ollama ignores the newer name, and OpenAI's reasoning models reject this one.
        self._limit_name = "max_tokens"
        self._key = os.environ.get(_KEY_VARIABLE, "").strip()
        # The client honours Retry-After. It requires a key, which a local server ignores.
        self._client = openai.OpenAI(
            base_url=base_url, api_key=self._key or "none", timeout=timeout, max_retries=retries
        )

    def paraphrase_text(self, text: str) -> Reply:
        template = self.prompt if "{text}" in self.prompt else self.prompt + "\n\n{text}"
        for _ in range(self._retries + 1):
            try:
                completion = self._request_completion(template.replace("{text}", text))
            except openai.APIStatusError as error:
                return self._handle_status_error(error)
            finish_reason = (completion.choices[0].finish_reason or "").lower()
            if finish_reason not in _ABORTED_REASONS:
                return self._build_reply(completion, finish_reason, text)
        raise TransientError(f"The server ended its reply early ({finish_reason}).")

    def _request_completion(self, prompt: str) -> _Completion:
        limit_name = self._limit_name  # another thread can change it during the request
        options = {"temperature": self.options.temperature, limit_name: self.options.max_tokens}
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.name,
                messages=[{"role": "user", "content": prompt}],
                extra_body={name: value for name, value in options.items() if value is not None},
            )
            return _Completion.model_validate(json.loads(response.content))
        except openai.BadRequestError as error:
            if limit_name != "max_tokens" or not _RENAMED_LIMIT.search(error.message):
                raise
            self._limit_name = "max_completion_tokens"
            return self._request_completion(prompt)
        except openai.APITimeoutError:
            raise TransientError("The server did not answer in time. Raise --timeout.") from None
        except openai.APIConnectionError:
            raise TransientError("The server cannot be reached. Check --base-url.") from None
        except UnicodeEncodeError:
            raise TransientError("The text has an unpaired surrogate. Save it as UTF-8.") from None
        except ValueError:
            message = "The server's answer is no chat completion. Check --base-url."
            raise TransientError(message) from None

    def _handle_status_error(self, error: openai.APIStatusError) -> Reply:
        """Returns a rejection if the text itself is the likely cause, and otherwise raises."""
        message = (
            f"The server answered {error.status_code}: {self._redact_key(error.message)[:300]}"
        )
        if hint := _FATAL_STATUS_HINTS.get(error.status_code):
            raise UserError(f"{message}. {hint}") from None
        if error.status_code not in _BAD_REQUEST_STATUSES:
            raise TransientError(message) from None
        if error.code in _UNSUPPORTED_OPTION_CODES or error.param in ("temperature", "model"):
            raise UserError(f"{message}. Check --llm, --temperature and --max-tokens.") from None
        return Reply("", BAD_REQUEST, message)

    def _build_reply(self, completion: _Completion, finish_reason: str, source_text: str) -> Reply:
        message = completion.choices[0].message
        text = self._redact_key(message.get_text())
        token_count = (completion.usage and completion.usage.prompt_tokens) or 0
        word_count = len(source_text.split())
        if _is_prompt_truncated(token_count, word_count):
            detail = (
                f"The server read only {token_count:,} tokens of these {word_count:,} words. Raise "
                "its context length (OLLAMA_CONTEXT_LENGTH in Ollama), and run the command again."
            )
            return Reply(text, TRUNCATED_PROMPT, detail)
        if message.refusal:
            return Reply(text, "refusal")
        if finish_reason in _COMPLETE_REASONS:
            return Reply(text)
        return Reply(text, _REJECTIONS.get(finish_reason, self._redact_key(finish_reason)))

    def _redact_key(self, text: str) -> str:
        """Some servers quote a key that they reject."""
        return text.replace(self._key, "[key]") if len(self._key) >= _MIN_KEY_LENGTH else text


def _is_prompt_truncated(token_count: int, word_count: int) -> bool:
    """Ollama cuts a long prompt to its context length, or half of it, and reports what is left.

    A whole prompt has at least one token per word. Context lengths are usually powers of two.
    """
    fills_context = any(x.bit_count() == 1 for x in (token_count, token_count + 1))
    if fills_context and token_count + 1 >= _MIN_CONTEXT_TOKENS:
        return True
    return _MIN_TRUNCATED_TOKENS <= token_count < word_count
