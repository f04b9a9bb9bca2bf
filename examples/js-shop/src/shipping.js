// The rates are those of shop-data/shipping-rates.pdf.
const RATES = {
  domestic: { base: 4.5, perKg: 0.8 },
  europe: { base: 9, perKg: 1.75 },
  world: { base: 14, perKg: 3.2 },
};

export function shippingCost(zone, kilograms) {
  const { base, perKg } = RATES[zone];
  return Math.round((base + perKg * kilograms) * 100) / 100;
}
