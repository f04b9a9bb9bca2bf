const PERCENT_OFF = { SAVE10: 10, HALF: 50 };

export function applyCoupon(amount, code) {
  const percent = PERCENT_OFF[code] ?? 0;
  return amount * (1 - percent / 100);
}
