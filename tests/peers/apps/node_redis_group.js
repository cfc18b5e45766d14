// Writes and listens through node-redis's createSentinel.
const { createSentinel } = require("redis");
const { drive, members, name, password } = require("./group_driver");

async function main() {
  const client = createSentinel({
    name,
    sentinelRootNodes: members,
    sentinelClientOptions: { password },
    nodeClientOptions: { password, database: 1 },
  });
  await client.on("error", () => {}).connect(); // Without a listener, a dead member ends the program.
  const heard = new Set();
  await client.subscribe("news", (text) => heard.add(text));
  await drive((key, number) => client.zAdd(key, { score: number, value: `${number}` }), heard);
  process.stdout.write("", () => process.exit());
}

main();
