"""Text from a language model."""

import datetime
import functools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NoReturn

from . import _core
from ._core import Error
from ._module import Module

# Goes before each special token that a message spells. Unicode keeps this code for a program's own use.
_MARK = "\ufdd0"


def _refuse(message: str) -> NoReturn:
    raise Error(f"the chat template refuses the messages: {message}")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _pieces(generation: _core.Generation) -> Iterator[str]:
    return filter(None, iter(generation.next, None))


class LanguageModel:
    """A module that was made from a GGUF file, with a cache of its own.

    >>> model = tdsl.LanguageModel(tdsl.compile("model.gguf"))
    >>> print("".join(model.generate("Once upon a time", max_tokens=50)))
    """

    def __init__(self, module: Module) -> None:
        self._model = module._module.language_model()
        self.context = self._model.context()
        self.chat_template = self._model.chat_template()
        """Jinja source, which you may replace. It is empty if the file has none."""

    def tokenize(self, text: str, *, start: bool = True, special: bool = False) -> list[int]:
        """With `start`, the model's start token comes first. Only with `special` can the text spell special tokens."""
        return self._model.tokenize(_bytes(text), _bytes(text) if special else b"", start)

    def detokenize(self, tokens: Sequence[int], *, start: bool = True, special: bool = False) -> str:
        """The reverse of `tokenize`. Without `special`, special tokens are left out."""
        return self._model.detokenize([int(token) for token in tokens], start, special).decode(errors="replace")

    def generate(
        self,
        prompt: str | Sequence[int],
        *,
        max_tokens: int | None = None,
        temperature: float = 0,
        top_k: int = 0,
        top_p: float = 1,
        seed: int = 0,
    ) -> Iterator[str]:
        """Yields the text that follows, as it is written, until an end token or the end of the context."""
        tokens = self.tokenize(prompt) if isinstance(prompt, str) else [int(token) for token in prompt]
        return _pieces(
            _core.Generation(self._model, tokens, temperature, top_k, top_p, seed % 2**64, max_tokens, False)
        )

    def chat(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        max_tokens: int | None = None,
        temperature: float = 0,
        top_k: int = 0,
        top_p: float = 1,
        seed: int = 0,
        **variables: Any,
    ) -> Iterator[str]:
        """Yields the reply to messages such as `{"role": "user", "content": "Hello"}`."""
        tokens = self.chat_tokens(messages, **variables)
        return _pieces(_core.Generation(self._model, tokens, temperature, top_k, top_p, seed % 2**64, max_tokens, True))

    def chat_tokens(self, messages: Sequence[Mapping[str, Any]], **variables: Any) -> list[int]:
        """The prompt of `chat`. Special tokens in the messages, and in the template's `variables`, stay text."""
        start, end = self._model.start_and_end()
        given = self._marked({"messages": messages, **variables})
        text = _bytes(self._render({"bos_token": start, "eos_token": end, "add_generation_prompt": True} | given))
        mark = _bytes(_MARK)
        trusted = re.sub(mark + b".", b"\xff", text, flags=re.S).replace(mark, b"")
        return self._model.tokenize(text.replace(mark, b""), trusted, True)

    @functools.cached_property
    def _before_special(self) -> re.Pattern[str]:
        return re.compile(f"(?={'|'.join(map(re.escape, self._model.special_spellings())) or '(?!)'})")

    def _marked(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._before_special.sub(_MARK, value.replace(_MARK, ""))
        if isinstance(value, Mapping):
            return {self._marked(key): self._marked(each) for key, each in value.items()}
        return [self._marked(each) for each in value] if isinstance(value, Sequence) else value

    def _render(self, variables: Mapping[str, Any]) -> str:
        if not self.chat_template:
            raise Error("the model's file has no chat template; give one as `chat_template`")
        try:
            from jinja2.sandbox import ImmutableSandboxedEnvironment
        except ImportError:
            raise Error("chat needs the package jinja2") from None
        # The settings and the functions that the hub's templates are written for.
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        sandbox.filters["tojson"] = functools.partial(json.dumps, ensure_ascii=False)
        sandbox.globals["raise_exception"] = _refuse
        sandbox.globals["strftime_now"] = lambda form: datetime.datetime.now().strftime(form)
        try:
            return sandbox.from_string(self.chat_template).render(variables)
        except Error:
            raise
        except Exception as error:
            raise Error(f"the chat template fails: {error}") from error
