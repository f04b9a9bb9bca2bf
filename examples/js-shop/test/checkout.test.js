import assert from "node:assert/strict";
import { test } from "node:test";

import { checkout } from "../src/checkout.js";
import { shippingCost } from "../src/shipping.js";

const items = [
  { name: "mug", price: 12.5, kg: 0.5, quantity: 2 },
  { name: "kettle", price: 25, kg: 1.5, quantity: 1 },
];

test("shipping is a base price plus a price per kilogram", () => {
  assert.equal(shippingCost("europe", 2), 12.5);
});

test("an order costs its goods plus shipping", () => {
  assert.equal(checkout({ items }, "domestic").total, 56.5);
});

test("a coupon takes its share off the goods", () => {
  assert.equal(checkout({ items, coupon: "SAVE10" }, "domestic").total, 51.5);
});
