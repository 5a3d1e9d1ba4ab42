"""Which parameters a server takes. Servers differ, and say so only by refusing a request."""

import logging
import re
from collections.abc import Mapping
from typing import Any

from unskew.compute import Ask
from unskew.errors import InputError

DEFAULT_TEMPERATURE = 1.0
"""In OpenAI's protocol, a request that names no temperature gets this one."""

_NOT_TAKEN = re.compile(
    r"unsupported|unknown|unrecogni[sz]ed|deprecated|not (?:support|permitted|allowed)", re.IGNORECASE
)
_ONLY_VALUE = re.compile(
    r"only (?:the default \(|be set to )?([0-9]+(?:\.[0-9]+)?)\)? (?:value|is|when)", re.IGNORECASE
)


class Dialect:
    """What one server has refused so far. Its threads share it, and each change is one assignment."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._limit_name = "max_tokens"
        self._takes_seed = True
        self._fixed_temperature: float | None = None
        self._has_warned = False

    def parameters(self, ask: Ask, thinking_room: int) -> dict[str, Any]:
        """Gives a request's sampling parameters, as this server takes them."""
        parameters: dict[str, Any] = {self._limit_name: ask.max_tokens + thinking_room}
        if self._takes_seed:
            parameters["seed"] = ask.seed
        if self._fixed_temperature is None:
            parameters["temperature"] = ask.temperature
        elif ask.temperature != self._fixed_temperature:
            self._report_other_temperature(ask)
        return parameters

    def learn(self, complaint: str, sent: Mapping[str, Any]) -> bool:
        """Gives up one parameter that the server complains of, and says whether there was one.

        A complaint may quote the whole request. So the temperature, which alone changes what is measured, goes last.
        """
        named = {name for name in sent if re.search(rf"\b{name}\b", complaint, re.IGNORECASE)}
        not_taken = named if _NOT_TAKEN.search(complaint) else set()
        only_value = _ONLY_VALUE.search(complaint)
        if "seed" in not_taken:
            self._takes_seed = False
        elif "max_tokens" in not_taken:
            self._limit_name = "max_completion_tokens"
        elif "temperature" in named and only_value:
            self._fixed_temperature = float(only_value[1])
        elif "temperature" in not_taken:
            self._fixed_temperature = DEFAULT_TEMPERATURE
        else:
            return False
        return True

    def _report_other_temperature(self, ask: Ask) -> None:
        """A sample is refused, since its figures would be recorded under a temperature that it was not drawn at.

        An ask with neither a temperature nor a seed is no sample. It wants the model's best answer, as a reader of
        stories does, and any temperature can give that.
        """
        fact = f"{self._model} runs only at temperature {self._fixed_temperature:g}, not at {ask.temperature:g}"
        if ask.temperature or ask.seed:
            raise InputError(f"{fact}; set temperature to {self._fixed_temperature:g} for each model that is compared")
        if not self._has_warned:
            self._has_warned = True
            logging.getLogger(__name__).warning("%s, so it may answer the same question differently.", fact)
