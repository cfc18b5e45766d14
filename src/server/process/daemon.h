/* daemon.h: what init systems expect: going into the background, a pid file, notices and syslog. */
#pragma once

/* Call it before any thread starts. With `daemonize` it returns in a new process, and the first one
 * exits once that has settled or failed, so that a mistake still reaches the terminal. */
void daemon_start(void);

/* Once the data has loaded: write the pid file before serving commands, and then announce. */
void daemon_write_pid_file(void);
void daemon_announce_ready(void);

/* For a load that takes so long that a launcher might give up: writes the pid file and leaves the
 * terminal, unless that has been done. */
void daemon_settle(void);

_Noreturn void daemon_fail(const char *message); /* As process_fail, even after settling. */
