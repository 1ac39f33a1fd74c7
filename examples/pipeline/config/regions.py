"""A function of your own, which application.conf makes known to the queries."""

REGIONS = {"DE": "Europe", "FR": "Europe", "JP": "Asia", "US": "Americas"}


def region(country: str) -> str:
    return REGIONS.get(country, "elsewhere")
