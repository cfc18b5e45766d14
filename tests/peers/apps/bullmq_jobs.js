// With the argument "work" this is a BullMQ worker. Without, it gives that worker jobs.
const { FlowProducer, Queue, QueueEvents, Worker } = require("bullmq");

const connection = { host: "127.0.0.1", port: Number(process.env.REDIS_PORT), db: 1 };
const sum = (numbers) => numbers.reduce((a, b) => a + b);

const handlers = {
  add: (job) => sum(job.data),
  clock: () => Date.now(),
  total: async (job) => sum(Object.values(await job.getChildrenValues())),
  flaky(job) {
    if (job.attemptsMade === 0) throw new Error("not this time");
    return job.attemptsMade + 1;
  },
};

function work() {
  const worker = new Worker("jobs", async (job) => handlers[job.name](job), { connection });
  process.on("SIGTERM", () => worker.close());
}

async function submit() {
  const queue = new Queue("jobs", { connection });
  const events = new QueueEvents("jobs", { connection, lastEventId: "0-0" });
  const flows = new FlowProducer({ connection });
  const run = async (...job) => (await queue.add(...job)).waitUntilFinished(events);
  const part = (name, data) => ({ name, data, queueName: "jobs" });
  const report = {};

  report.sum = await run("add", [2, 3], { priority: 2 });
  const asked = Date.now();
  report.waited = ((await run("clock", {}, { delay: 1000 })) - asked) / 1000;
  report.attempts = await run("flaky", {}, { attempts: 2, backoff: 100 });
  report.failure = await run("flaky", {}).catch((error) => error.message);

  const children = [part("add", [1, 2]), part("add", [3, 4])];
  const flow = await flows.add({ ...part("total", {}), children });
  report.total = await flow.job.waitUntilFinished(events);

  report.workers = (await queue.getWorkers()).length;
  report.counts = await queue.getJobCounts("completed", "failed", "active", "delayed");
  report.cleaned = (await queue.clean(0, 100, "failed")).length;
  await Promise.all([queue.close(), events.close(), flows.close()]);
  console.log(JSON.stringify(report));
}

process.argv[2] === "work" ? work() : submit();
