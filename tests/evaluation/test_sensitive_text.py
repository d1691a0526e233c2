import json

from parsingdst.testing import acts
from tests.evaluation.helpers import build_user_message

CARD_SLOTS = {"holder": {}, "number": {"sensitive": True}}
SLOTS = {
    "pin": {"sensitive": True, "pattern": r"\d{4}"},
    "cards": {"type": "record", "multiple": True, "slots": CARD_SLOTS},
}
SECRETS = ("QX7Z", "4821", "48 21", "99173", "five five", "5573")


def test_evaluate_masks_sensitive_values_outside_states_and_calls(case, server):
    (case.directory / "camp.yaml").write_text(json.dumps({"domains": {"bank": {"slots": SLOTS}}}))
    cards = {"cards": [{"holder": "Ann", "number": "QX7Z"}]}
    messages = [
        build_user_message("My pin is 99173.", {}),
        build_user_message("Sorry, 4821.", {"bank": {"pin": "4821"}}),
        {"role": "assistant", "content": "Pin 48 21 noted."},
        build_user_message("Ann has card QX7Z.", {"bank": {"pin": "4821", **cards}}),
        build_user_message("Change it to five five seven three.", {"bank": {"pin": "5573", **cards}}),
        build_user_message("Goodbye.", {"bank": {"pin": "5573", **cards}}),
    ]
    case.write_dialogues([{"id": "d", "messages": messages}])
    # The model misses the card number and the second pin, so only the gold states identify them.
    server.script(
        acts("set bank.pin 99173"), acts("set bank.pin 4821"), acts(), acts("set bank.cards[1].holder Ann"), acts()
    )
    assert case.evaluate().json["jga"] == 2 / 5
    case.cli("score", case.directory / "run", "--html", case.directory / "rescored.html")
    texts = [(case.directory / name).read_text() for name in ("run/report.html", "rescored.html", "run/acts.jsonl")]
    assert "Pin *** noted." in texts[0] and "Goodbye." in texts[0] and "bank.cards[1].number" in texts[0]
    texts += [json.dumps(line | {"state": None}) for line in case.read_lines("predictions.jsonl")[:2]]
    texts += [json.dumps(turn | {"gold": None}) for turn in case.read_lines("dialogues.jsonl")[0]["turns"]]
    texts[:2] = [text.partition("<footer>")[0].partition("<body>")[2] for text in texts[:2]]  # hashes may have digits
    assert [secret for secret in SECRETS for text in texts if secret in text] == []
