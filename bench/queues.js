// Adds jobs one at a time to some BullMQ queues, and ends once its workers have completed them all.
// Usage: node queues.js PORT JOBS_EACH QUEUE...
const { Queue, Worker } = require("bullmq");

const PRODUCERS = 4; // For each queue.
const CONCURRENCY = 8;

const [port, jobs] = process.argv.slice(2, 4).map(Number);
const connection = { host: "127.0.0.1", port };

async function run(name) {
  const queue = new Queue(name, { connection });
  const send = async (job) => ({ sent: job.data.to });
  const worker = new Worker(name, send, { connection, concurrency: CONCURRENCY });
  let added = 0;
  let completed = 0;

  const finished = new Promise((resolve, reject) => {
    worker.on("completed", () => ++completed === jobs && resolve());
    worker.on("failed", (job, error) => reject(error));
    worker.on("error", reject);
  });
  async function produce() {
    while (added < jobs) {
      const user = added++;
      await queue.add("email", { user, to: `user${user}@example.com`, template: "welcome" });
    }
  }

  await Promise.all([finished, ...Array.from({ length: PRODUCERS }, produce)]);
  if ((await queue.getCompletedCount()) !== jobs) throw new Error(`${name} lost jobs`);
  await Promise.all([worker.close(), queue.close()]);
}

process.argv.slice(4).forEach(run);
