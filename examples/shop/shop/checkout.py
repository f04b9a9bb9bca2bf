from shop.coupons import apply_coupon

SHIPPING = 5.00


def total(cart):
    subtotal = cart.subtotal()
    goods = apply_coupon(subtotal, cart.coupon)
    return round(goods + SHIPPING, 2)
