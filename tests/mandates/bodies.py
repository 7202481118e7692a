"""Apart from the helpers, so that benchmarks can use them without Django."""


def terms(**fields):
    return {"spending_currency": "USD", "authorities": [{"action": "purchase"}], **fields}


def purchase(mandate_id, amount, **fields):
    usual = {"action": "purchase", "currency": "USD", "vendor": "Corner Shop"}
    return {"mandate_id": mandate_id, "amount": amount, **usual, **fields}
