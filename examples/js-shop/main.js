import { calcTotal } from "./src/cart.js";
import { checkout } from "./src/checkout.js";
import { formatPrice } from "./src/money.js";

const cart = {
  items: [
    { name: "mug", price: 12.5, kg: 0.5, quantity: 2 },
    { name: "kettle", price: 25, kg: 1.5, quantity: 1 },
  ],
  coupon: "SAVE10",
};

const order = checkout(cart, "domestic");
console.log(`In the cart: ${formatPrice(calcTotal(cart))}`);
console.log(`Shipping:    ${formatPrice(order.shipping)}`);
console.log(`Charged:     ${formatPrice(order.total)}`);
