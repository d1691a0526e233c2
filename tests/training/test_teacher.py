import pytest

from parsingdst import ModelError, Schema
from parsingdst.errors import InvalidResponseError
from parsingdst.parsers.chat.client import ChatClient
from parsingdst.training.teacher import generate_dialogues
from tests.training.annotated_samples import SCHEMA


class ScriptedClient(ChatClient):
    def __init__(self, *responses):
        self.responses, self.prompts = list(responses), []

    def invoke_model(self, system_prompt, user_prompt, *_):
        self.prompts.append((system_prompt, user_prompt))
        if isinstance(response := self.responses.pop(0), Exception):
            raise response
        return response


def get_user_texts(result):
    return [dialogue.exchanges[0].user for dialogue in result.dialogues]


def test_generate_dialogues_drops_invalid_repeated_and_unlabelled_dialogues(tmp_path):
    dialogues = ["U: [Otter|model]", "U: [2|seats]", "U: [Otter|model]", "U: hello", "U: [Ann|lead_name]"]
    client = ScriptedClient("```text\r\n---\r\n" + "\r\n---\r\n".join(dialogues) + "\r\n```")
    result = generate_dialogues(SCHEMA, client, tmp_path, dialogue_count=10)
    assert get_user_texts(result) == ["Otter", "Ann"]
    assert [error.split(", dialogue ")[1][:16] for error in result.errors] == [
        "2: unknown slot ",
        "3: it repeats an",
        "4: no label sets",
    ]


def test_generate_dialogues_requests_only_the_responses_that_are_not_saved(tmp_path):
    interrupted = ScriptedClient("U: [A|model]", ModelError("no credit"), ModelError("no credit"))
    with pytest.raises(ModelError, match="no credit"):
        generate_dialogues(SCHEMA, interrupted, tmp_path, dialogue_count=30)
    resumed = ScriptedClient("U: [B|model]", "U: [C|model]")
    assert get_user_texts(generate_dialogues(SCHEMA, resumed, tmp_path, dialogue_count=30)) == ["A", "B", "C"]
    assert resumed.prompts[0] == interrupted.prompts[1] != resumed.prompts[1]


def test_generate_dialogues_fails_if_no_response_is_usable(tmp_path):
    with pytest.raises(ModelError, match="no valid dialogue: unusable response: truncated"):
        generate_dialogues(SCHEMA, ScriptedClient(InvalidResponseError("truncated")), tmp_path, dialogue_count=10)


def test_generate_dialogues_cycles_through_the_domains_of_a_large_schema(tmp_path):
    schema = Schema.from_dict({"domains": {f"task{n}": {"slots": {"code": {}}} for n in range(6)}})
    client = ScriptedClient("U: [x|code]", "U: [y|code]")
    generate_dialogues(schema, client, tmp_path, dialogue_count=20)
    assert [[name for name in schema.domains if name in prompt] for prompt, _ in client.prompts] == [
        ["task0", "task1", "task2"],
        ["task3", "task4", "task5"],
    ]


def test_generate_dialogues_asks_for_other_events_in_each_request(tmp_path):
    client = ScriptedClient("U: [A|model]", "U: [B|model]")
    generate_dialogues(SCHEMA, client, tmp_path, dialogue_count=20)
    first, second = (prompt.partition("Include these events:\n")[2].splitlines() for _, prompt in client.prompts)
    assert len(first) == len(second) == 10
    assert first != second
