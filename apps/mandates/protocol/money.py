"""Amounts: decimals at the edges, and whole minor units in the books."""

import re
from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, PlainSerializer, PlainValidator, WithJsonSchema

from apps.context.payloads import problem
from apps.core.errors import Invalid

MAX_MINOR_UNITS = 10**15
MAX_BOOKS = 10**18  # Of one mandate, so that no sum overflows a 64-bit column.

# ISO 4217, by the digits of the minor unit.
_CODES = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    2: """AED AFN ALL AMD AOA ARS AUD AWG AZN BAM BBD BDT BGN BMD BND BOB BOV BRL BSD BTN BWP BYN
        BZD CAD CDF CHE CHF CHW CNY COP COU CRC CUP CVE CZK DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP
        GEL GHS GIP GMD GTQ GYD HKD HNL HTG HUF IDR ILS INR IRR JMD KES KGS KHR KPW KYD KZT LAK LBP
        LKR LRD LSL MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MXV MYR MZN NAD NGN NIO NOK NPR
        NZD PAB PEN PGK PHP PKR PLN QAR RON RSD RUB SAR SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP STN
        SVC SYP SZL THB TJS TMT TOP TRY TTD TWD TZS UAH USD USN UYU UZS VED VES WST XCD XCG YER ZAR
        ZMW ZWG""",
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}
DIGITS = {code: digits for digits, codes in _CODES.items() for code in codes.split()}

_DECIMAL = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?")
_FINEST = Decimal("0.0001")


def _read(given: object) -> Decimal:
    is_text = isinstance(given, str) and _DECIMAL.fullmatch(given)
    if not (is_text or type(given) is int or (isinstance(given, Decimal) and given.is_finite())):
        raise problem('Input should be a decimal number, such as "12.50"')
    value = Decimal(given)  # type: ignore[arg-type]
    if value < 0:
        raise problem("Input should not be negative")
    if value > MAX_MINOR_UNITS:
        raise problem("The number is too large")
    if value != value.quantize(_FINEST):
        raise problem("The number has too many decimal places")
    # JSON can spell zero as -0e-999999.
    return value if value else Decimal(0)


def _positive(value: Decimal) -> Decimal:
    if not value:
        raise problem("Input should be greater than zero")
    return value


def _at_most_one(value: Decimal) -> Decimal:
    if value > 1:
        raise problem("Input should be between 0 and 1")
    return value


def _currency(code: str) -> str:
    if not code.isascii() or code.upper() not in DIGITS:
        raise problem("Input should be an ISO 4217 currency, such as USD")
    return code.upper()


Threshold = Annotated[
    Decimal,
    PlainValidator(_read),
    PlainSerializer(lambda value: f"{value.normalize():f}", str, when_used="json"),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "number"}], "examples": ["12.50"]}),
]
Amount = Annotated[Threshold, AfterValidator(_positive)]
Fraction = Annotated[Threshold, AfterValidator(_at_most_one)]
Currency = Annotated[str, AfterValidator(_currency)]


def minor_units(amount: Decimal, currency: str, field: str = "amount") -> int:
    units = amount.scaleb(DIGITS[currency])
    if units != int(units):
        raise Invalid(
            f"{field}: {amount.normalize():f} has too many decimal places. "
            f"{currency} has {DIGITS[currency]}.",
            "Round it yourself: we never do.",
            path=field.split("."),
        )
    if units > MAX_MINOR_UNITS:
        raise Invalid(f"{field}: The amount is too large.", path=field.split("."))
    return int(units)


def decimal(units: int, currency: str) -> Decimal:
    return Decimal(units).scaleb(-DIGITS[currency])


def text(amount: Decimal | int, currency: str, grouping: str = "") -> str:
    """An `int` is minor units."""
    value = decimal(amount, currency) if isinstance(amount, int) else amount
    return f"{value:{grouping}.{DIGITS[currency]}f}"


def words(amount: Decimal | int, currency: str) -> str:
    return f"{text(amount, currency, ',')} {currency}"
