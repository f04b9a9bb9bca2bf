import { calcTotal } from "./cart.js";
import { applyCoupon } from "./coupons.js";
import { shippingCost } from "./shipping.js";

export function checkout(cart, zone) {
  const subtotal = calcTotal(cart);
  const goods = applyCoupon(subtotal, cart.coupon);
  const kilograms = cart.items.reduce((sum, item) => sum + item.kg * item.quantity, 0);
  const shipping = shippingCost(zone, kilograms);
  const total = Math.round((goods + shipping) * 100) / 100;
  return { goods, shipping, total };
}
