from shop.coupons import apply_coupon

PRICES = {"tea": 4.50, "mug": 9.00, "kettle": 32.00}


class Cart:
    def __init__(self, coupon=None):
        self.coupon = coupon
        self.items = {}

    def add(self, name, quantity=1):
        self.items[name] = self.items.get(name, 0) + quantity

    def subtotal(self):
        amount = sum(PRICES[name] * quantity for name, quantity in self.items.items())
        return apply_coupon(amount, self.coupon)
