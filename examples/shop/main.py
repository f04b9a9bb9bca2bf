from checks import check
from shop.cart import Cart
from shop.checkout import total

cart = Cart(coupon="SAVE10")
cart.add("kettle")
cart.add("mug", 2)
to_pay = total(cart)
print(f"To pay: ${to_pay:.2f}")
check(to_pay == 50.00, "total-ok", {"got": to_pay, "want": 50.00}, "shop/checkout.py:9")
