PERCENT_OFF = {"SAVE10": 10, "HALF": 50}


def apply_coupon(amount, code):
    return round(amount * (100 - PERCENT_OFF.get(code, 0)) / 100, 2)
