const cart = {};
let shown = 0;

const dollars = (cents) => `$${(cents / 100).toFixed(2)}`;
const line = (label, vals, level) => `@BLYCK@ ${JSON.stringify({ label, vals, level })}`;

for (const button of document.querySelectorAll("[data-item]")) {
  button.onclick = () => {
    const { item, cents } = button.dataset;
    cart[item] = (cart[item] ?? 0) + 1;
    shown += Number(cents);
    console.log(line("page-add", { item, quantity: cart[item], shown }));
    const items = Object.entries(cart).map(([name, quantity]) => `${quantity} × ${name}`);
    document.querySelector("#cart").textContent = `${items.join(", ")}: ${dollars(shown)}`;
  };
}

document.querySelector("#checkout").onclick = async () => {
  const response = await fetch("/checkout", { method: "POST", body: JSON.stringify(cart) });
  const { charged } = await response.json();
  console.log(line("totals-agree", { shown, charged }, charged === shown ? "info" : "assert"));
  document.querySelector("#receipt").textContent = `Charged ${dollars(charged)}`;
};
