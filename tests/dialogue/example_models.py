"""Classes as applications write them: a food order, a flight booking and an insurance claim."""

import datetime as dt
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum
from typing import Annotated, Literal, NotRequired, TypedDict

from pydantic import (
    BaseModel,
    ConfigDict,
    EmailStr,
    Field,
    FutureDate,
    PastDate,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel

NOW = dt.datetime(2031, 3, 3, 10, 0)  # far from the system clock, which no check may use


class Pizza(BaseModel):
    kind: Literal["pizza"] = "pizza"
    size: Literal["small", "large"]
    toppings: list[Literal["ham", "olives", "basil"]] = Field(default=[], max_length=2)
    quantity: int = Field(default=1, gt=0, le=10)


class Drink(BaseModel):
    kind: Literal["drink"] = "drink"
    name: str
    size: Literal["can", "bottle"] = "can"
    quantity: int = Field(default=1, gt=0, le=24)


class Address(BaseModel):
    street: str
    postcode: str = Field(pattern=r"^\d{5}$")


class PlaceOrder(BaseModel):
    """Ordering food."""

    items: list[Annotated[Pizza | Drink, Field(discriminator="kind")]]
    mode: Literal["pickup", "delivery"]
    address: Address | None = Field(default=None, description="where to deliver")
    when: dt.datetime | None = None
    tip: Decimal = Field(default=Decimal(0), ge=0, multiple_of=Decimal("0.5"))

    @model_validator(mode="after")
    def require_address(self):
        if self.mode == "delivery" and self.address is None:
            raise ValueError("delivery needs an address")
        return self


class Cabin(Enum):
    ECONOMY = "Y"
    FIRST = "F"


class CamelModel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, strict=True, extra="forbid", frozen=True)


class Passenger(CamelModel):
    full_name: str = Field(min_length=3)
    birth_date: PastDate


class Budget(BaseModel):
    min: int | None = None
    max: int | None = None


class BookFlight(CamelModel):
    """Booking a flight."""

    trip: Literal["one way", "return"]
    departure: FutureDate
    return_date: dt.date | None = None
    passengers: list[Passenger] = Field(min_length=1, max_length=3)
    cabin: Cabin = Cabin.ECONOMY
    max_layover: dt.timedelta | None = Field(default=None, le=dt.timedelta(hours=6))
    budget: Budget | None = Field(default=None, json_schema_extra={"unit": "USD"})
    email: EmailStr

    @field_validator("return_date")
    @classmethod
    def require_order(cls, value, info):
        if value and value < info.data["departure"]:
            raise ValueError("the return is before the departure")
        return value

    @model_validator(mode="after")
    def check_trip(self):
        if self.trip == "return" and self.return_date is None:
            raise ValueError("a return trip needs a return date")
        if self.cabin is Cabin.FIRST and len(self.passengers) > 2:
            raise ValueError("first class has two seats")
        return self


class Theft(BaseModel):
    type: Literal["theft"]
    police_report: str = Field(pattern=r"^[A-Z]{2}\d{4}$")


class Damage(BaseModel):
    type: Literal["fire", "flood"]
    room_count: int = Field(ge=1)


class Witness(TypedDict):
    name: str
    age: NotRequired[int]


@dataclass
class Payout:
    iban: SecretStr
    share: Annotated[float, Field(gt=0, lt=1)] = 0.5
    notes: list[str] = field(default_factory=list)

    def __post_init__(self):
        if not self.iban.get_secret_value().startswith("DE"):
            raise ValueError(f"{self.iban.get_secret_value()} is not a German account")


class Claim(BaseModel):
    policy: str

    @field_validator("policy")
    @classmethod
    def normalize_policy(cls, value):
        if not value.upper().startswith("P-"):
            raise ValueError("a policy number starts with P-")
        return value.upper()


class FileClaim(Claim):
    """Filing an insurance claim."""

    incident: Theft | Damage = Field(discriminator="type")
    date: PastDate
    amount: Decimal = Field(gt=0, decimal_places=2)
    witnesses: list[Witness] = []
    payout: Payout
    comment: str | None
