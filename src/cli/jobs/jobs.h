/* jobs.h: the things that the program can be asked to do. Each says whether it succeeded. */
#pragma once
#include "cli/connection/session.h"
#include "cli/interface/options.h"

typedef bool job(struct session *session, const struct options *options);

job job_arguments; /* The command or script that the command line names. */
job job_lines;     /* A command on each line of standard input. */
job job_prompt;
job job_scan;
job job_biggest;
job job_stat;
job job_latency;
job job_pipe;
job job_download;
