import unittest

from shop.cart import Cart
from shop.checkout import total


def full_cart(coupon=None):
    cart = Cart(coupon)
    cart.add("kettle")
    cart.add("mug", 2)
    return cart


class CheckoutTest(unittest.TestCase):
    def test_total_adds_shipping(self):
        self.assertEqual(total(full_cart()), 55.00)

    def test_unknown_coupon_changes_nothing(self):
        self.assertEqual(total(full_cart("NOPE")), 55.00)

    def test_coupon_takes_ten_percent_off(self):
        self.assertEqual(total(full_cart("SAVE10")), 50.00)
