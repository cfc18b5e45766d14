// Runs a client's writes for test_group_clients.py, which describes the conversation.
const { createInterface } = require("node:readline");
const { setTimeout: sleep } = require("node:timers/promises");

const LANES = 4;
const { key, name, ports, password } = JSON.parse(process.argv[2]);
const members = ports.map((port) => ({ host: "127.0.0.1", port }));
const say = (value) => console.log(JSON.stringify(value));

// `heard` is a set that fills with messages.
async function drive(write, heard) {
  const acknowledged = [];
  const errors = new Set();
  let taken = 0;
  let isRunning = true;

  async function repeat() {
    for (; isRunning; await sleep(5)) {
      const number = ++taken;
      await write(key, number).then(
        () => acknowledged.push(number),
        (error) => errors.add(error.message),
      );
    }
  }

  async function progress() {
    const before = taken;
    while (!(acknowledged.at(-1) > before)) await sleep(5);
    return acknowledged.at(-1);
  }

  const lanes = Array.from({ length: LANES }, repeat);
  for await (const line of createInterface({ input: process.stdin }))
    say(line === "progress" ? await progress() : [...heard]);
  isRunning = false;
  await Promise.all(lanes);
  say({ acknowledged, errors: [...errors] });
}

module.exports = { drive, members, name, password };
