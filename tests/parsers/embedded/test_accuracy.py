"""Regression checks of the shipped model's accuracy."""


def test_embedded_parser_keeps_its_accuracy_on_multiwoz_dev(cli, data, tmp_path):
    result = cli("evaluate", data / "multiwoz/2.4/dev100.json.gz", "--sample", 30, "--out", tmp_path, "--json")
    assert result.status == 0, result.err
    assert result.json["jga"] > 0.65
    assert result.json["slot_precision"] > 0.92


def test_embedded_parser_keeps_its_accuracy_on_errors_reported_in_other_trackers(cli, data, tmp_path):
    cases = data / "cases"
    result = cli("evaluate", cases / "reports.jsonl", "--schema", cases / "reports.yaml", "--out", tmp_path, "--json")
    assert result.status == 0, result.err
    assert result.json["jga"] >= 0.88
    assert result.json["slot_precision"] > 0.97


def test_embedded_parser_writes_no_wrong_value_on_the_second_set_of_reported_errors(cli, data, tmp_path):
    cases = data / "cases"
    result = cli("evaluate", cases / "reports2.jsonl", "--schema", cases / "reports2.yaml", "--out", tmp_path, "--json")
    assert result.status == 0, result.err
    assert result.json["slot_precision"] == 1
    assert result.json["jga"] > 0.8
