// Runs a client's steps for test_cluster_clients.py, which describes the conversation.
const { createInterface } = require("node:readline");
const { setTimeout: sleep } = require("node:timers/promises");

const say = (value) => console.log(JSON.stringify(value));

async function until(condition) {
  for (let value; ; await sleep(1)) if ((value = await condition())) return value;
}

// Each step adds one to a counter, and gives its new value. `inbox` fills with messages.
async function drive(steps, publisher, inbox) {
  const counts = Object.fromEntries(process.argv.slice(2).map((name) => [name, 0]));
  let isRunning = true;

  async function repeat(name) {
    while (isRunning) {
      const value = await steps[name](`{moving}${name}`);
      if (value !== ++counts[name]) throw new Error(`${name} gave ${value}, not ${counts[name]}`);
    }
  }

  // A step may be under way already, so only the second one is sure to have begun after now.
  async function progress() {
    const before = Object.entries(counts);
    await until(() => before.every(([name, count]) => counts[name] >= count + 2));
    return true;
  }

  const requests = {
    progress,
    publish: (text) => publisher.publish("news", text),
    // A client needs a moment to subscribe again where the channel has gone.
    spublish: (text) => until(() => publisher.spublish("{moving}news", text)),
    hear: () => until(() => inbox.shift()),
  };
  const loops = Object.keys(counts).map(repeat);
  for await (const line of createInterface({ input: process.stdin })) {
    const [name, ...words] = line.split(" ");
    say(await requests[name](...words));
  }
  isRunning = false;
  await Promise.all(loops);
  say(counts);
}

module.exports = { drive };
