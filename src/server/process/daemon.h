/* daemon.h: what init systems expect: going into the background, a pid file, notices and syslog. */
#pragma once

/* Call it before any thread starts. With `daemonize` it returns in a new process, and the first one
 * exits once that is ready or has failed, so that a mistake still reaches the terminal. */
void daemon_start(void);

/* Once the start can no longer fail: write the pid file before serving commands, and then
 * announce. */
void daemon_write_pid_file(void);
void daemon_announce_ready(void);
