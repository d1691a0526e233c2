import pytest

from parsingdst.dialogue.slot_types import parse_number
from tests.dialogue.slot_types.helpers import REFUSED, assert_refused, assert_values, parse_message


def test_number_parses_numerals_and_words():
    assert_values("number", {
        "£90": 90, "$1,200.50": 1200.5, "2k": 2000, "a hundred and twenty": 120, "two and a half": 2.5, "-5": -5,
        "twenty-five pounds fifty": 25.5, "1.5 thousand": 1500, "90 pounds a night": 90, "no more than five": 5,
        "half a million": 500_000, "a couple of hundred": 200, "negative five": -5, "\u22125": -5, "half a dozen": 6,
        "0,125": 0.125, "1.5M": 1_500_000, "4 lakh": 400_000, "1½": 1.5, "\u201318": -18, "£2m": 2_000_000, "50p": 0.5,
        "86,40 euros.": 86.4, "€2.350,00": 2350, "About 1.5 mil.": 1_500_000, "4 lakh rupees": 400_000, "1e5": 100_000,
        "₹7,50,000": 750_000, "2.5 crore": 25_000_000, "1 234 567": 1_234_567, "1'250": 1250, "$1.2bn": 1_200_000_000,
        "three quarters": 0.75, "1 3/4": 1.75, "¾": 0.75, "one and a half million": 1_500_000, "6.125": 6.125,
        "a million and a half": 1_500_000, "twelve hundred": 1200, "point five": 0.5, "two point oh five": 2.05,
        "-$40": -40, "$-40": -40, "12 grand": 12_000, "٤٢": 42, "\uff14\uff12": 42, "10²": 100, "1.234.567": 1_234_567,
        "99 cents": 0.99, "USD 300": 300, "300 EUR": 300, "a quarter of a million": 250_000, "~50": 50, "50ish": 50,
        "five below zero": -5, "minus twenty": -20, "1,5": 1.5, "15%": 15, "two thousand and five": 2005, "10K": 10_000,
    })  # fmt: skip


def test_number_refuses_unaccounted_words():
    assert_refused("number", [
        "2 or 3", "a few", "no idea", "a single room for two", "€2.000", "2.500", "no budget", "2-3", "2 to 3", "24/7",
        "two more", "5 less", "twice that", "double", "hundreds", "a few hundred", "2k5", "one fifty", "1,2,3", "1.2.3",
        "3 x 4", "5 + 5", "2 packs of 6", "half of 80", "10 off", "not 5", "more than 5", "4 figures", "six figures",
        "2 Millionen", "tres mil", "9" * 40, "1e999", "inf", "nan", "1/0", "2 half days", "5 kg", "mid 50s", "50s",
        "two hundred and three hundred", "3 and 4", "5 short", "all but 2", "1:30", "2 pairs", "0x10", "20 something",
    ])  # fmt: skip


def test_integer_counts_things_and_people():
    assert_values("integer", {
        "five of us": 5, "a dozen": 12, "just me": 1, "a couple": 2, "4-star": 4, "3.0": 3, "third": 3, "2nd": 2,
        "2.5": REFUSED, "party of 6": 6, "2 dozen": 24, "a dozen and a half": 18, "nobody": 0, "the two of us": 2,
    })  # fmt: skip
    assert_values("integer", {
        "3 friends and myself": 4, "just me and my wife": 2, "me plus 3": 4, "me, my wife and our two kids": 4,
        "2 adults and 2 children": 4, "me +1": 2, "my wife and I": 2, "me and my kids": REFUSED, "2 couples": REFUSED,
        "my wife and son": REFUSED, "[3] friends and myself": REFUSED, "me and [3] friends": REFUSED,
        "3 nights": REFUSED,
        "[4] people including me": 4, "book it for me, [4] people": 4, "me and [3 others]": REFUSED, "$50": REFUSED,
        "I'm bringing [3 friends]": REFUSED, "[2] adults and 2 kids": REFUSED,
    }, slot_name="guests")  # fmt: skip
    assert_values("integer", {"no kids": 0, "me and [2] kids": 2, "me and 2 kids": REFUSED}, slot_name="children")
    assert_values("integer", {"no colas": 0, "two colas": 2, "two beers": REFUSED}, slot_name="colas")


@pytest.mark.parametrize(
    ("slot_type", "options", "expected"),
    [
        ("integer", {"slot_name": "minutes"}, {
            "two hours": 120, "An hour and 20 minutes.": 80, "an hour and a half": 90, "half an hour": 30, "2h45": 165,
            "1.5 hrs": 90, "90m": 90, "three quarters of an hour": 45, "45": 45, "[two] hours": 120, "a day": 1440,
            "2 people": REFUSED, "1:30": REFUSED, "5 kg": REFUSED, "90 seconds": REFUSED, "a couple of hours": 120,
            "[1] hour 30": 90, "[an hour] and a half": 90, "half a day": REFUSED, "one and a half hours": 90,
        }),
        ("number", {"slot_name": "bag_kg"}, {
            "50 lbs": 22.6796185, "50 pounds": 22.6796185, "500g": 0.5, "23 kilos": 23, "[50] lbs": 22.6796185,
            "2 tons": REFUSED, "11 stone 4": 71.66759446, "£50": REFUSED, "20 litres": REFUSED,
            "7 lb 8 oz": 3.401942775,
        }),
        ("number", {"slot_name": "budget_usd"}, {
            "80,000 yen": REFUSED, "€500": REFUSED, "500 quid": REFUSED, "CAD 500": REFUSED, "C$500": REFUSED,
            "$500 CAD": REFUSED, "500 Australian dollars": REFUSED, "[80,000] yen": REFUSED, "£[500]": REFUSED,
            "$500": 500, "500 bucks": 500, "under $2k": 2000, "1.5m": 1_500_000, "50 cents": 0.5,
            "at least 500": REFUSED,
            "[2] grand": 2000, "500 pesos": REFUSED, "10%": REFUSED, "no budget": REFUSED, "500 dinars": REFUSED,
            "[500] dinars": REFUSED, "[$500] CAD": REFUSED, "[500] canadian": REFUSED, "EUR [500]": REFUSED,
        }),
        ("number", {"unit": "m"}, {
            "720cm": 7.2, "18 ft": 5.4864, "5'6\"": 1.6764, "1m80": 1.8, "5.4m": 5.4, "5M": 5, "2 furlongs": 402.336,
        }),
        ("number", {"unit": "km"}, {"5k": REFUSED, "2 miles": 3.218688, "120k km": 120_000, "20 minutes": REFUSED}),
        ("number", {"unit": "°C"}, {"68°F": 20, "21 degrees": 21, "-18C": -18, "minus [5]": -5, "50 fahrenheit": 10}),
        ("integer", {"unit": "months"}, {"2 years": 24, "a year and a half": 18, "6 weeks": REFUSED, "half a year": 6}),
        ("integer", {"description": "number of nights"}, {
            "a week": 7, "a fortnight": 14, "3 days": 3, "a month": REFUSED, "a weekend": REFUSED,
        }),
        ("number", {"description": "floor area in square metres"}, {
            "100 sqm": 100, "60 m²": 60, "1000 sq ft": 92.90304,
        }),
        ("number", {"description": "weight in pounds"}, {"10 pounds": 10, "2 stone": 28}),
        ("number", {"description": "price in pounds"}, {"£10": 10, "$10": REFUSED}),
        ("number", {"unit": "litres"}, {"500ml": 0.5, "5 gallons": REFUSED}),
        ("number", {"unit": "litres", "locale": "en-GB"}, {"5 gallons": 22.73045}),
        ("number", {"unit": "kWh"}, {"2 MWh": 2000, "5 kWh": 5, "5 kW": REFUSED}),
        ("number", {"unit": "Mbps"}, {"100 Mbps": 100, "100": 100, "1 MB": REFUSED}),
        ("integer", {"unit": "pallets"}, {"3 pallets": 3, "1 pallet": 1, "3 boxes": REFUSED, "3 kg": REFUSED}),
        ("number", {"unit": "KES"}, {"KES 300": 300, "$300": REFUSED}),
        ("integer", {"slot_name": "age"}, {
            "34 years old": 34, "6 months": REFUSED, "24 months": 2, "[6] months old": REFUSED,
        }),
        ("integer", {"slot_name": "duration"}, {"two hours": REFUSED, "45": 45}),
        ("integer", {"slot_name": "duration", "system_text": "For how many minutes?"}, {"two hours": 120}),
        ("number", {"slot_name": "monthly_rent"}, {
            "£1200 a month": 1200, "1200 pcm": 1200, "£300 a week": REFUSED, "[300] per week": REFUSED,
        }),
        ("number", {"slot_name": "annual_income"}, {"60k a year": 60_000, "[5k] a month": REFUSED, "$25/hr": REFUSED}),
        ("number", {"slot_name": "deposit"}, {"20%": REFUSED, "[20]% down": REFUSED, "20k": 20_000}),
        ("number", {"slot_name": "day_rate"}, {"£400": 400}),
        ("integer", {"slot_name": "amount_cents"}, {"$5": 500, "50 cents": 50}),
        ("integer", {"slot_name": "rating", "max": 5}, {
            "4/5": 4, "four out of five": 4, "4/10": REFUSED, "[4] out of 10": REFUSED,
        }),
        ("number", {"locale": "de-DE"}, {
            "€2.000": 2000, "1,250": 1.25, "2.125": 2125, "1,5": 1.5, "zwölf": 12, "1 Billion": REFUSED,
        }),
        ("number", {"locale": "en-US"}, {"€2.000": 2, "1,250": 1250}),
        ("number", {"min": 100}, {"€2.000": 2000}),
        ("number", {"max": 100}, {"€2.000": REFUSED}),
        ("integer", {"current_value": 3}, {
            "two more": 5, "one less": 2, "another": 4, "another two": 5, "add 2": 5, "Add [two] more teas": 5,
            "an extra one": 4, "2 fewer": 1, "[2] extra": 5, "make it [2]": 2, "add [2]": 5,
        }),
    ],
)  # fmt: skip
def test_number_follows_the_slots_unit_and_context(slot_type, options, expected):
    assert_values(slot_type, expected, **options)


def test_number_in_canonical_form_is_not_reinterpreted():
    assert parse_message("number", "[2.125]", user_text="2,125 Liter", locale="de-DE", is_span=False) == 2.125
    assert parse_message("integer", "[120]", user_text="two hours", slot_name="minutes", is_span=False) == 120
    assert parse_message("integer", "[5]", user_text="two more", current_value=3, is_span=False) == 5
    assert parse_message("number", "[50] lbs", slot_name="bag_kg", is_span=False) == REFUSED
    assert parse_message("number", "[23] kg", slot_name="bag_kg", is_span=False) == 23


def test_parse_number_returns_none_without_one_number():
    assert [parse_number(text) for text in ("option 2", "two", "2 or 3", "", "?")] == [2, 2, None, None, None]


def test_number_completes_a_truncated_span():
    assert_values("number", {
        "[2] and a half": 2.5, "twenty [five]": 25, "[18] below zero": -18, "[1] 500": 1500, "half of [80]": REFUSED,
        "[25] and 350k": 25, "[1.5] million": 1_500_000,
    }, slot_name="amount")  # fmt: skip
    assert_values("number", {"a [2]-hour slot": 120, "half [an hour]": 30}, unit="minutes")
    assert_values("number", {"[2.5] million": 2.5, "500k": 0.5}, description="revenue in millions")


def test_parse_value_keeps_canonical_number_next_to_unrelated_words():
    options = {"is_span": False, "current_value": 1}
    assert_values("integer", {"[2] extra pillows": 2, "[2] more": REFUSED}, slot_name="extra_pillows", **options)
    expected = {"no, add [75] instead": 75, "two of them, with [2] extra shots": 2, "add [2]": REFUSED}
    assert_values("integer", expected, **options)
    assert_values("integer", {"[20] hours a week": 20}, slot_name="hours", **options)


def test_parse_value_reads_per_hour_as_part_of_a_speed():
    assert_values("number", {"60 km/h": 60, "60 kilometres per hour": 60, "60 kph": 60}, unit="km/h")
    assert_values("number", {"30 miles an hour": 30}, unit="mph")
