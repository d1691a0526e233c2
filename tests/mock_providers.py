"""The wire formats of the hosted providers and Ollama for `ChatServer`, each with its documented request rules."""

import json

from tests.mock_server import ChatCompletions


def iter_schema_nodes(node):
    yield node
    for child in [*node.get("properties", {}).values(), *node.get("anyOf", []), *filter(None, [node.get("items")])]:
        yield from iter_schema_nodes(child)


def validate_strict_schema(schema, unsupported_keywords=()):
    for node in iter_schema_nodes(schema):
        if "properties" in node and node.get("additionalProperties") is not False:
            return "additionalProperties must be false"
        if set(node.get("required", [])) != set(node.get("properties", {})):
            return "every property must be required"
        for keyword in node.keys() & set(unsupported_keywords):
            return f"property '{keyword}' is not supported"
    return None


class OpenAIChat(ChatCompletions):
    """A reasoning model, on OpenAI or Azure."""

    def validate_request(self, request):
        if "max_tokens" in request:
            return "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        if request.get("temperature", 1) != 1:
            return "Unsupported value: 'temperature' does not support 0 with this model."
        return validate_strict_schema(self.get_schema(request) or {})

    def get_schema(self, request):
        return request.get("response_format", {}).get("json_schema", {}).get("schema")

    def get_max_tokens(self, request):
        return request["max_completion_tokens"]


class OpenAIResponses(ChatCompletions):
    def validate_request(self, request):
        for name in request.keys() & {"max_tokens", "max_completion_tokens", "response_format", "messages"}:
            return f"Unknown parameter: '{name}'."
        return validate_strict_schema(self.get_schema(request) or {})

    def get_schema(self, request):
        return request.get("text", {}).get("format", {}).get("schema")

    def get_max_tokens(self, request):
        return request["max_output_tokens"]

    def format_reply(self, request, reply):
        block = {"type": "output_text", "text": reply.content, "annotations": []}
        block = {"type": "refusal", "refusal": reply.refusal} if reply.refusal else block
        reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(reply.finish_reason)
        return {
            "id": "resp_0",
            "object": "response",
            "created_at": 0,
            "model": request["model"],
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "output": [{"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": [block]}],
        }


class AnthropicMessages:
    """A recent Claude model."""

    def validate_request(self, request):
        if request.get("tool_choice", {}).get("type") in ("tool", "any"):
            return "tool_choice forces tool use, which this model does not support"
        thinking_budget = request.get("thinking", {}).get("budget_tokens", 0)
        if request["max_tokens"] <= thinking_budget:
            return "max_tokens must be greater than thinking.budget_tokens"
        if thinking_budget and request.get("temperature", 1) != 1:
            return "temperature may only be set to 1 when thinking is enabled"
        return validate_strict_schema(self.get_schema(request) or {}, ["maxItems"])

    def get_schema(self, request):
        return request.get("output_config", {}).get("format", {}).get("schema")

    def get_max_tokens(self, request):
        return request["max_tokens"]

    def format_failure(self, failure):
        error = {"type": "api_error", "message": failure.message, "details": {"error_code": failure.code}}
        return {"type": "error", "error": error}

    def format_reply(self, request, reply):
        reasons = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}
        return {
            "id": "msg_0",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [{"type": "text", "text": reply.content or ""}],
            "stop_reason": "refusal" if reply.refusal else reasons.get(reply.finish_reason, reply.finish_reason),
            "usage": {"input_tokens": 100, "output_tokens": 10},
        }


class GeminiGenerateContent:
    def validate_request(self, request):
        if self.get_schema(request) and request["generationConfig"].get("responseMimeType") != "application/json":
            return "a response schema requires the MIME type application/json"
        return None

    def get_schema(self, request):
        return request["generationConfig"].get("responseJsonSchema")

    def get_max_tokens(self, request):
        return request["generationConfig"]["maxOutputTokens"]

    def format_failure(self, failure):
        details = [{"reason": failure.code}]
        return {"error": {"code": failure.status, "message": failure.message, "status": "ERROR", "details": details}}

    def format_reply(self, request, reply):
        if reply.finish_reason == "content_filter":
            return {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}
        reason = (
            "PROHIBITED_CONTENT" if reply.refusal else {"stop": "STOP", "length": "MAX_TOKENS"}[reply.finish_reason]
        )
        content = {"role": "model", "parts": [{"text": reply.content or ""}]}
        return {"candidates": [{"content": content, "finishReason": reason}]}


class BedrockConverse:
    def __init__(self, has_structured_output=True):
        self.has_structured_output = has_structured_output

    def validate_request(self, request):
        if "outputConfig" in request and not self.has_structured_output:
            return "This model doesn't support the outputConfig field. Remove outputConfig and try again."
        return validate_strict_schema(self.get_schema(request) or {}, ["maxItems", "minimum", "maximum"])

    def get_schema(self, request):
        config = request.get("outputConfig")
        return config and json.loads(config["textFormat"]["structure"]["jsonSchema"]["schema"])

    def get_max_tokens(self, request):
        return request["inferenceConfig"]["maxTokens"]

    def format_failure(self, failure):
        names = {400: "ValidationException", 403: "AccessDeniedException", 429: "ThrottlingException"}
        return {
            "__type": failure.code or names.get(failure.status, "InternalServerException"),
            "message": failure.message,
        }

    def format_reply(self, request, reply):
        block = {"text": reply.content or ""}
        if "toolConfig" in request:
            name = request["toolConfig"]["tools"][0]["toolSpec"]["name"]
            block = {"toolUse": {"toolUseId": "t", "name": name, "input": json.loads(reply.content)}}
        reasons = {"stop": "end_turn", "length": "max_tokens", "content_filter": "guardrail_intervened"}
        return {
            "output": {"message": {"role": "assistant", "content": [block]}},
            "stopReason": reasons[reply.finish_reason],
            "usage": {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110},
            "metrics": {"latencyMs": 1},
        }


class OllamaChat:
    def validate_request(self, request):
        return "the model does not support tools" if request.get("tools") else None

    def get_schema(self, request):
        return request.get("format")

    def get_max_tokens(self, request):
        return request["options"]["num_predict"]

    def format_failure(self, failure):
        return {"error": failure.message}

    def format_reply(self, request, reply):
        message = {"role": "assistant", "content": reply.content}
        return {"model": request["model"], "message": message, "done": True, "done_reason": reply.finish_reason}
