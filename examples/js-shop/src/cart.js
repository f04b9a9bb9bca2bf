import { applyCoupon } from "./coupons.js";

export function calcTotal(cart) {
  let total = 0;
  for (const item of cart.items) {
    total += item.price * item.quantity;
  }
  return Math.round(applyCoupon(total, cart.coupon) * 100) / 100;
}
