export function roundCents(amount) {
  return Number(amount.toFixed(2));
}

export function formatPrice(amount) {
  return `$${amount.toFixed(2)}`;
}
