import pytest

EXPECTED = {"1": [(None, "A room"), ("When?", "Monday")]}
TEMPLATE = "Customer: A room\n{}: When?\nCustomer: Monday\nAgent: Done\n"


@pytest.mark.parametrize("sender", ["Agent Sam", "Sam (Support)", "Customer Service", "Support Bot", "AGENT 2"])
def test_read_transcript_recognizes_assistant_titles(read_pairs, sender):
    assert read_pairs(TEMPLATE.format(sender)) == EXPECTED


@pytest.mark.parametrize(
    "sender", ["Sam", "sam o'neil", "Sam A.", "sam@shop.example", "Sam from support", "Zoë", "Account Manager"]
)
def test_read_transcript_never_gives_unknown_sender_to_user(read_pairs, read_error, sender):
    content = TEMPLATE.format(sender)
    assert read_error(content).startswith(f"log, line 2: unknown role {sender!r}; name it with --user-role")
    assert read_pairs(content, assistant_role=sender) == read_pairs(content, user_role="customer") == EXPECTED


@pytest.mark.parametrize(
    "line", ["Order number: 12", "PS: thanks", "https://shop.example", "around 7:30", "Flavour: mint"]
)
def test_read_transcript_keeps_field_labels_in_user_message(read_pairs, line):
    assert read_pairs(f"user: Hello\n{line}\nagent: Hi", text_label="flavour") == {"1": [(None, f"Hello\n{line}")]}


def test_read_transcript_reads_names_only(read_pairs):
    assert read_pairs("Ann: A room\nSam: When?\nAnn: Monday", user_role="Ann") == EXPECTED


def test_read_transcript_splits_at_repeated_id_title(read_content):
    dialogues = read_content("Ticket ID: 7\nDate: 2027-03-01\nuser: a\n\nTicket ID: 8\nDate: 2027-03-02\nuser: b\n")
    assert [(dialogue.id, dialogue.exchanges[0].now.day) for dialogue in dialogues] == [("7", 1), ("8", 2)]


def test_read_transcript_splits_at_repeated_heading(read_pairs):
    content = "== Chat #1 ==\n[User]: a\n\n== Chat #2 ==\n[User]: b\n"
    assert read_pairs(content) == {"1": [(None, "a")], "2": [(None, "b")]}


def test_read_transcript_rejects_named_customer_in_assistant_message(read_error):
    assert "unknown role 'Customer Bob'" in read_error("user: a\nagent: b\nCustomer Bob: c")
