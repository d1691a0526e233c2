from parsingdst.dialogue.schema_sources import load_schema


def test_convert_sgd_service_keeps_intent_slots(write_file):
    values = {"city": [], "seats": ["1", "2", "3"], "shared": ["True", "False"], "car": ["Van", "Cab"], "fare": []}
    service = {
        "service_name": "Cabs_1",
        "slots": [
            {"name": name, "is_categorical": bool(choices), "possible_values": choices}
            for name, choices in values.items()
        ],
        "intents": [
            {"required_slots": ["city"], "optional_slots": {"car": "Cab"}},
            {"required_slots": ["city", "seats"], "optional_slots": {"shared": "False"}},
        ],
    }
    assert load_schema(write_file([service], "schema.json")).domains["Cabs_1"].model_dump(exclude_defaults=True)[
        "slots"
    ] == {
        "city": {"required": True},
        "seats": {"type": "integer", "min": 1, "max": 3},
        "shared": {"type": "boolean"},
        "car": {"type": "choice", "values": ("Van", "Cab")},
    }
