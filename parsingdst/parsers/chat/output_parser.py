"""Parse a model's response into a pydantic model."""

import json

from langchain_core.output_parsers import BaseOutputParser
from pydantic import BaseModel, ValidationError

from parsingdst.errors import InvalidResponseError, format_validation_error
from parsingdst.file_io.text import replace_surrogates


class StrictJsonOutputParser[T: BaseModel](BaseOutputParser[T]):
    """Validates the first JSON object in a text. Unlike `PydanticOutputParser`, it never completes truncated JSON."""

    model_class: type[T]

    def parse(self, text: str) -> T:
        if not text.lstrip().startswith("{"):  # reasoning text may contain a draft of the object
            text = text.rpartition("</think>")[2]
        try:
            data, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
        except ValueError, RecursionError:
            raise InvalidResponseError("the response is not complete JSON") from None
        try:
            return self.model_class.model_validate_json(replace_surrogates(json.dumps(data, ensure_ascii=False)))
        except ValidationError as error:
            raise InvalidResponseError(format_validation_error(error, "invalid response")) from None
