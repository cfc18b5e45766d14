/* version.h: what this server is, and which Redis it tells clients that it is. */
#pragma once

#define CINNABAR_VERSION "0.1.0"
#define REDIS_COMPATIBLE_VERSION "8.8.0"
#define VALKEY_COMPATIBLE_VERSION "9.1.0" /* For scripts, and links with Valkey's names. */
