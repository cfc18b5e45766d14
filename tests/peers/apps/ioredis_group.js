// Writes and listens through ioredis's Sentinel connector. A second argument adds options.
const Redis = require("ioredis");
const { drive, members, name, password } = require("./group_driver");

function connect() {
  const more = JSON.parse(process.argv[3] ?? "{}");
  const options = { sentinels: [...members], name, db: 1, password, sentinelPassword: password };
  return new Redis({ ...options, ...more }).on("error", () => {});
}

async function main() {
  const [client, listener] = [connect(), connect()];
  const heard = new Set();
  await listener.on("message", (_, text) => heard.add(text)).subscribe("news");
  await drive((key, number) => client.zadd(key, number, number), heard);
  process.stdout.write("", () => process.exit());
}

main();
