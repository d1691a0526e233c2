from scripts.generate_api_reference import OUTPUT_PATH, render_reference


def test_api_reference_matches_docstrings():
    assert OUTPUT_PATH.read_text(encoding="utf-8") == render_reference(), "run python -m scripts.generate_api_reference"
