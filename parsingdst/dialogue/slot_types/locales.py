"""The conventions of a schema's `locale`, from the CLDR data in Babel."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple


class LocaleConventions(NamedTuple):
    """How a locale writes numbers and dates. None means that the locale does not decide."""

    language: str = "en"
    territory: str | None = None
    decimal_mark: str | None = None
    is_day_first: bool | None = None
    month_numbers: Mapping[str, int] = {}


@cache
def get_locale_conventions(locale: str | None) -> LocaleConventions:
    """Return the conventions of `locale`, such as "de-DE".

    Raises:
        ValueError: `locale` is malformed or unknown.
    """
    if not locale:
        return LocaleConventions()
    from babel import Locale, UnknownLocaleError

    try:
        data = Locale.parse(locale.replace("-", "_"))
    except ValueError, UnknownLocaleError:
        raise ValueError(f"unknown locale {locale!r}; write a language and a region, such as 'de-DE'") from None
    first_field = data.date_formats["short"].pattern[0]
    has_order = first_field in "dM" and (data.territory is not None or data.language != "en")
    return LocaleConventions(
        language=data.language,
        territory=data.territory,
        decimal_mark=data.number_symbols["latn"]["decimal"],
        is_day_first=first_field == "d" if has_order else None,
        month_numbers={
            name.lower().rstrip("."): number
            for width in ("abbreviated", "wide")
            for number, name in data.months["format"][width].items()
        },
    )
