import pytest

from parsingdst import InputError
from parsingdst.parsers.embedded.calibration import CALIBRATION_FILE_NAME, Calibration, load_calibration
from parsingdst.parsers.embedded.predictions import DecodedOutput


def test_get_parse_confidence_falls_with_doubt_and_with_incompleteness(make_prediction):
    def get_confidence(act_confidence, completeness):
        decoded = DecodedOutput([make_prediction("day", "Monday", confidence=act_confidence)], completeness)
        return Calibration().get_parse_confidence("user", decoded)

    assert get_confidence(0.99, 0.99) > max(get_confidence(0.6, 0.99), get_confidence(0.99, 0.6))


def test_load_calibration_names_an_invalid_file(tmp_path):
    (tmp_path / CALIBRATION_FILE_NAME).write_text('{"write_threshold": "high"}')
    with pytest.raises(InputError, match=r"calibration\.json.*write_threshold"):
        load_calibration(tmp_path)
